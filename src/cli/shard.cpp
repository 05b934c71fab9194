#include "cli/shard.hpp"

#include <charconv>
#include <cstdlib>
#include <optional>

#include "base/require.hpp"

namespace opsieve {
namespace {

std::optional<int> natural_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number >= 0 ? std::optional(number) : std::nullopt;
}

std::optional<int> variable(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return {};
  const std::optional<int> number = natural_number(text);
  require(number.has_value(), "{} is '{}', which is no number; give --shard I/N", name, text);
  return number;
}

bool is_sound(const Shard& shard) {
  return shard.index >= 0 && shard.index < (shard.count > 0 ? shard.count : Shard::kMost) &&
         shard.count <= Shard::kMost;
}

Shard slurm_shard(int task) {
  const int first = variable("SLURM_ARRAY_TASK_MIN").value_or(0);
  const int step = std::max(variable("SLURM_ARRAY_TASK_STEP").value_or(1), 1);
  const Shard shard{(task - first) / step, variable("SLURM_ARRAY_TASK_COUNT").value_or(0)};
  const std::optional<int> last = variable("SLURM_ARRAY_TASK_MAX");
  require(is_sound(shard) && (!last || shard.count == 0 || ((*last - first) / step) + 1 == shard.count),
          "the tasks of this Slurm array are not evenly numbered; give --shard I/N");
  return shard;
}

}  // namespace

Shard parse_shard(std::string_view text) {
  const size_t slash = text.find('/');
  const Shard shard{natural_number(text.substr(0, slash)).value_or(-1),
                    slash == std::string_view::npos ? 0 : natural_number(text.substr(slash + 1)).value_or(0)};
  require(shard.count > 0 && is_sound(shard),
          "--shard takes I/N, with I from 0 to N-1 and N up to {}, not '{}'", Shard::kMost, text);
  return shard;
}

Shard scheduled_shard() {
  if (const std::optional<int> task = variable("SLURM_ARRAY_TASK_ID")) return slurm_shard(*task);
  const std::optional<int> index = variable("JOB_COMPLETION_INDEX");
  if (!index) return {};
  // Kubernetes does not tell a pod how many there are.
  const Shard shard{*index, variable("OPSIEVE_SHARDS").value_or(0)};
  require(is_sound(shard), "JOB_COMPLETION_INDEX is {}, and OPSIEVE_SHARDS leaves no room for it", *index);
  return shard;
}

}  // namespace opsieve
