#include "triage/history.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "triage/cut.hpp"
#include "triage/symptom.hpp"

namespace opsieve {
namespace {

constexpr int kTriesToConfirm = 3;

using Test = FunctionRef<bool(const History&)>;

/// Long stretches first. It gives up where many are all needed.
void drop_cases(History& history, Test fails) {
  for (size_t length = std::bit_floor(history.size()); length > 0; length /= 2) {
    const size_t before = history.size();
    for (size_t first = 0; first < history.size() && length < history.size();) {
      History rest = history;
      rest.erase(rest.begin() + first, rest.begin() + std::min(first + length, rest.size()));
      if (fails(rest)) {
        history = std::move(rest);
      } else {
        first += length;
      }
    }
    if (history.size() == before && before / length > 2 * kLongHistory) return;
  }
}

/// The case with each of its operations alone, and with its first run alone.
std::vector<Case> parts_of(const Case& content) {
  std::vector<Case> parts;
  if (!content.broken.empty()) return parts;
  const size_t count = content.main.operations.size();
  const Cutter cutter(content);
  for (size_t index = 0; count > 1 && index < count; ++index) {
    std::vector<bool> kept(count);
    kept[index] = true;
    parts.push_back(cutter.keep(kept));
  }
  if (!content.reruns.empty()) parts.emplace_back(content).reruns.clear();
  return parts;
}

void cut_case(History& history, size_t index, Test fails) {
  History smaller = history;
  for (Case& part : parts_of(*history[index].content)) {
    try {
      expect(part);
      smaller[index].content = std::make_shared<const Case>(std::move(part));
      if (!fails(smaller)) continue;
    } catch (const Invalid&) {
      continue;
    } catch (const Unsupported&) {
      continue;
    }
    history = std::move(smaller);
    cut_case(history, index, fails);
    return;
  }
}

}  // namespace

Prelude::Prelude(Worker& worker, const History& history) : worker_(worker) {
  std::vector<Job> jobs;
  for (const auto& [content, settings] : history)
    jobs.push_back(job_of(*content, worker.info().format, settings));
  worker.set_prelude(std::move(jobs));
}

bool fails_after(Worker& worker, const History& history, const Case& content, const Failure& failure) {
  const Prelude prelude(worker, history);
  const Verdict verdict = run_trial(worker, make_trial(content, worker.info().format, failure.settings));
  return verdict.kind == Verdict::failed && fails_alike(failure, verdict.failure, true);
}

std::optional<History> needed_history(Worker& worker, const Case& content, const Failure& failure,
                                      History history, double seconds) {
  const Stopwatch clock;
  // Twice, or a failure that comes by chance would be blamed on whatever ran before it.
  const auto fails = [&](const History& earlier) {
    return clock.seconds() < seconds && fails_after(worker, earlier, content, failure) &&
           fails_after(worker, earlier, content, failure);
  };
  if (fails({})) return History();
  if (history.empty() || !fails(history)) return {};
  drop_cases(history, fails);
  for (size_t index = 0; index < history.size() && history.size() <= kLongHistory; ++index)
    cut_case(history, index, fails);
  for (int tried = 0; tried < kTriesToConfirm; ++tried) {
    if (fails_after(worker, {}, content, failure) || !fails_after(worker, history, content, failure))
      return {};
  }
  return history;
}

}  // namespace opsieve
