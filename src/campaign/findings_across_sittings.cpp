// What Findings takes over from an earlier sitting, and leaves to the next.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "campaign/findings.hpp"
#include "graph/store.hpp"
#include "triage/history.hpp"
#include "triage/shrinker.hpp"

namespace opsieve {
namespace {

/// The files in DIR/unshrunk, for one target.
constexpr size_t kMostShelved = 4000;

/// A cause that has been fixed since must neither turn cases away nor be blamed for another's failures.
bool still_fails(Worker& worker, const Finding& finding) {
  if (finding.failure.settings.configuration >= std::ssize(worker.info().configurations)) return false;
  try {
    std::optional<Prelude> prelude;
    if (!finding.earlier.empty()) prelude.emplace(worker, finding.earlier);
    return Shrinker(worker, finding.content, finding.failure, kInf).measure_rate(1, 1) > 0;
  } catch (const Invalid&) {
    return false;
  } catch (const Unsupported&) {
    return false;
  }
}

}  // namespace

void Findings::recall(Worker& worker) {
  while (!is_late()) {
    std::unique_lock lock(mutex_);
    if (to_recall_.empty()) return;
    const Finding finding = std::move(to_recall_.back());
    to_recall_.pop_back();
    lock.unlock();
    const Stopwatch spent;
    if (still_fails(worker, finding)) {
      catalog_.restore(finding);
      lock.lock();
      seen_.insert(finding.id);
    }
    backlog_.charge(spent.seconds());
  }
}

bool Findings::take_up_one(Worker& worker) {
  std::unique_lock lock(mutex_);
  if (to_take_up_.empty()) return false;
  const Path path = std::move(to_take_up_.back());
  to_take_up_.pop_back();
  lock.unlock();
  const Stopwatch spent;
  Trial trial = make_trial(load_case(path), worker.info().format, {});
  Verdict verdict = find_failure(worker, trial);
  if (verdict.kind == Verdict::failed)
    backlog_.push(
        {std::move(trial.content), std::move(verdict.failure), earlier_seconds_ + clock_.seconds()});
  backlog_.charge(spent.seconds());
  lock.lock();
  taken_up_.push_back(path);
  return true;
}

void Findings::shelve() {
  const std::scoped_lock lock(mutex_);
  for (Waiting& waiting : backlog_.take_unknown()) unfinished_.push_back(std::move(waiting));
  std::ranges::stable_sort(unfinished_, {},
                           [](const Waiting& waiting) { return waiting.content.main.operations.size(); });
  std::set<std::string> reported;
  size_t held = shelved().size() - taken_up_.size();
  for (Waiting& waiting : unfinished_) {
    if (held++ < kMostShelved)
      save_case(waiting.content, shelf() / fmt::format("{:.6f}.binpb", waiting.found_at));
    Finding finding = unshrunk(std::move(waiting.content), std::move(waiting.failure)).finding;
    if (finding.failure.fault == Fault::crash && may_be_innocent(finding)) continue;
    finding.found_at = waiting.found_at;
    claim(finding);
    const Catalog::Entered entered{finding.id};
    reported.insert(finding.id);
    file(std::move(finding), entered);
  }
  unfinished_.clear();
  if (taken_up_.empty()) return;
  // Their cases have now been investigated, or shelved anew.
  for (const Path& path : taken_up_) std::filesystem::remove(path);
  if (!to_take_up_.empty()) return;
  for (const std::string& id : earlier_) {
    if (is_unshrunk(id) && !reported.contains(id)) remove(id);
  }
}

std::vector<Path> Findings::shelved() const {
  std::error_code none_shelved;
  std::vector<Path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(shelf(), none_shelved)) {
    if (is_stored_case(entry.path())) paths.push_back(entry.path());
  }
  return paths;
}

}  // namespace opsieve
