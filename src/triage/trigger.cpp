#include "triage/trigger.hpp"

#include <algorithm>
#include <ranges>

#include "triage/likeness.hpp"

namespace opsieve {
namespace {

/// How many operations back a neighbour is looked for.
constexpr int kReach = 32;

bool is_within(const std::vector<uint64_t>& needs, const Trigger::Part& mine, const Trigger::Part& theirs) {
  return std::ranges::all_of(needs,
                             [&](uint64_t key) { return std::ranges::contains(theirs.needed, key); }) &&
         std::ranges::find_first_of(mine.excluded, theirs.chosen) == mine.excluded.end();
}

bool share_a_tensor(const Operation& earlier, const Operation& later) {
  return std::ranges::any_of(later.inputs, [&](OperandId id) {
    return std::ranges::contains(earlier.outputs, id) || std::ranges::contains(earlier.inputs, id);
  });
}

}  // namespace

bool Trigger::matches(const Case& content, int index, ValueOf value_of) const {
  const auto& operations = content.main.operations;
  if (parts.empty() || !Likeness(content, operations[index], value_of).fits(parts.back())) return false;
  if (parts.size() == 1) return true;
  std::vector<int> found{index};
  for (const Part& part : parts | std::views::reverse | std::views::drop(1)) {
    const auto fits = [&](int other) {
      const auto touches = [&](int known) {
        return share_a_tensor(operations[std::min(other, known)], operations[std::max(other, known)]);
      };
      return operations[other].op == part.op && !std::ranges::contains(found, other) &&
             std::ranges::any_of(found, touches) && Likeness(content, operations[other], value_of).fits(part);
    };
    const auto near = std::views::iota(std::max(index - kReach, 0), index);
    const auto neighbour = std::ranges::find_if(near, fits);
    if (neighbour == near.end()) return false;
    found.push_back(*neighbour);
  }
  return true;
}

bool Trigger::covers(const Trigger& other) const {
  return std::ranges::equal(parts, other.parts, [](const Part& mine, const Part& theirs) {
    return mine.op == theirs.op && is_within(mine.needed, mine, theirs);
  });
}

bool Trigger::explains(const Trigger& other) const {
  return std::ranges::equal(parts, other.parts, [](const Part& mine, const Part& theirs) {
    return mine.op == theirs.op && is_within(mine.telling.empty() ? mine.needed : mine.telling, mine, theirs);
  });
}

}  // namespace opsieve
