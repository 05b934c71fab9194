#include "campaign/findings.hpp"

#include <algorithm>

#include "triage/history.hpp"
#include "triage/symptom.hpp"

namespace opsieve {
namespace {

/// A failure that has had this long for one try is left as it is.
constexpr double kMostSecondsPerFailure = 120;
/// An investigation takes some hundreds of loads, and one that is cut short repeats many of them.
constexpr double kFirstTryIfSlowToLoad = 30;
constexpr double kMostSecondsPerHistory = 30;
constexpr double kSecondsForLastSweep = 1;
/// How long a campaign may go on after its time is up.
double grace_after(double seconds) { return std::clamp(seconds * 0.04, 1.5, 10.0); }

bool is_interrupted(const Worker& worker) {
  return worker.spec().interrupt != nullptr && *worker.spec().interrupt;
}

}  // namespace

Findings::Findings(const CampaignOptions& options, const Summary& earlier, size_t target,
                   const Stopwatch& clock, std::function<void(const Finding&)> announce)
    : options_(options),
      target_(target),
      subject_(subjects_of(earlier)[target]),
      earlier_seconds_(earlier.seconds),
      clock_(clock),
      announce_(std::move(announce)),
      backlog_(options.seconds, options.jobs / static_cast<double>(options.targets.size())),
      findings_(read_findings(options.folder)) {
  std::erase_if(findings_, [&](const Finding& finding) { return finding.label != subject_.label; });
  for (const Finding& finding : findings_) earlier_.insert(finding.id);
  to_recall_ = findings_;
  std::erase_if(to_recall_, [this](const Finding& finding) { return is_unshrunk(finding.id); });
  to_take_up_ = shelved();
}

bool Findings::is_unshrunk(std::string_view id) const {
  return cause_id(id, subject_.label).starts_with("unshrunk-");
}

bool Findings::is_late() const { return options_.seconds && clock_.seconds() > *options_.seconds; }

void Findings::claim(Finding& finding) const {
  finding.label = subject_.label;
  finding.id = labelled(finding.id);
}

std::string Findings::labelled(const std::string& id) const {
  return subject_.label.empty() ? id : subject_.label + "." + id;
}

bool Findings::is_unknown(Worker& worker, Waiting& waiting) {
  const size_t version = catalog_.version();
  if (std::exchange(waiting.catalog_version, version) == version) return true;
  Catalog::Recognized recognized;
  try {
    recognized = catalog_.recognize(worker, waiting.content, waiting.failure);
  } catch (const Interrupted&) {
    return true;
  }
  if (recognized.rest) {
    std::tie(waiting.content, waiting.failure) = *std::move(recognized.rest);
    waiting.catalog_version = 0;
    return is_unknown(worker, waiting);
  }
  if (recognized.id.empty()) return true;
  const std::scoped_lock lock(mutex_);
  count(recognized.id);
  waiting.counted = true;
  if (recognized.doubtful) backlog_.push(std::move(waiting));
  return false;
}

void Findings::add(Worker& worker, const Case& content, const Failure& failure,
                   const std::deque<Earlier>& history) {
  const Stopwatch spent;
  Waiting waiting{content, failure, earlier_seconds_ + clock_.seconds()};
  if (worker.info().slow_to_load) waiting.seconds = kFirstTryIfSlowToLoad;
  if (is_unknown(worker, waiting)) {
    if (backlog_.is_short()) waiting.history.assign_range(history);
    backlog_.push(std::move(waiting));
  }
  backlog_.charge(spent.seconds());
}

double Findings::seconds_left() const {
  return options_.seconds ? *options_.seconds + grace_after(*options_.seconds) - clock_.seconds() : kInf;
}

void Findings::try_in_new_process(Worker& worker, const Waiting& waiting, Cause& cause) const {
  Finding& finding = cause.finding;
  if (finding.failure.fault == Fault::hang) return;
  // Each try at a failure that ends its process has had a new one already.
  const bool survives = is_wrong_result(finding.failure.fault) || is_refusal(finding.failure.fault);
  if (!cause.unrepeated && ((!survives && finding.rate >= 1) || catalog_.has(labelled(finding.id)) ||
                            fails_after(worker, {}, finding.content, finding.failure)))
    return;
  const auto comes_of_wear = [&](const Finding& known) {
    return known.earlier.size() > kLongHistory && known.failure.fault == finding.failure.fault;
  };
  if (const std::scoped_lock lock(mutex_); cause.unrepeated && std::ranges::any_of(findings_, comes_of_wear))
    return;
  const double seconds = std::min(seconds_left(), kMostSecondsPerHistory);
  if (auto found =
          investigate_with_history(worker, waiting.content, waiting.failure, waiting.history, seconds);
      found && found->settled) {
    cause = *std::move(found);
  } else if (finding.rate >= 1) {
    finding.title += " (not in a new process)";
    cause.dismissed = waiting.counted;
  }
}

void Findings::investigate_one(Team& team, Waiting waiting) {
  Worker& worker = team[target_];
  if (!waiting.counted && !is_unknown(worker, waiting)) return;
  const bool paced = options_.seconds && waiting.failure.fault != Fault::hang;
  Cause cause = investigate(worker, waiting.content, waiting.failure,
                            std::min(seconds_left(), paced ? waiting.seconds : kMostSecondsPerFailure));
  try {
    if (cause.settled) try_in_new_process(worker, waiting, cause);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the finding is kept as it is
  }
  cause.finding.found_at = waiting.found_at;
  claim(cause.finding);
  if (cause.settled) cause.finding.others = team.ask_others(target_, cause.finding.content);
  std::unique_lock lock(mutex_);
  if (cause.dismissed || (waiting.counted && (!cause.settled || cause.finding.rate < 1))) return;
  if (cause.unrepeated && may_be_innocent(cause.finding)) {
    write_finding(options_.folder / "unrepeated" / cause.finding.id, cause.finding, subject_);
    return;
  }
  if (!cause.settled) {
    Waiting rest{std::move(cause.finding.content), std::move(cause.finding.failure), waiting.found_at, 0,
                 2 * waiting.seconds};
    if (paced && rest.seconds <= kMostSecondsPerFailure) {
      backlog_.push(std::move(rest));
    } else {
      unfinished_.push_back(std::move(rest));
    }
    return;
  }
  const Catalog::Entered entered = catalog_.add(cause.finding);
  if (waiting.counted && !entered.is_new) cause.finding.count = 0;
  file(std::move(cause.finding), entered);
  lock.unlock();
  if (waiting.counted) return;
  // Shrinking follows one cause, and the case may hold another.
  if (auto rest = catalog_.recognize(worker, waiting.content, waiting.failure).rest) {
    backlog_.push({std::move(rest->first), std::move(rest->second), waiting.found_at});
  }
}

// A wait that was cut short proves nothing, and a kernel that writes out of bounds may bring down a later
// model in the same worker.
bool Findings::may_be_innocent(const Finding& finding) const {
  if (finding.failure.fault == Fault::hang) return finding.failure.seconds < subject_.spec.timeout_seconds;
  const auto is_crash = [](const Finding& any) { return any.failure.fault == Fault::crash; };
  return is_crash(finding) && std::ranges::any_of(findings_, [&](const Finding& other) {
           return is_crash(other) && other.rate >= 1 && !is_unshrunk(other.id);
         });
}

void Findings::work(Team& team) {
  recall(team[target_]);
  if (backlog_.is_short() && !is_late()) take_up_one(team[target_]);
  while (!is_interrupted(team[target_]) && !is_late()) {
    std::optional<Waiting> waiting = backlog_.pop(clock_.seconds());
    if (!waiting) return;
    const Stopwatch spent;
    const bool second_look = waiting->counted;
    investigate_one(team, *std::move(waiting));
    backlog_.charge(spent.seconds(), second_look);
  }
}

void Findings::finish(Team& team) {
  Worker& worker = team[target_];
  // Many have a known cause by now. That is quick to see, so it is done even after Ctrl-C.
  const Stopwatch sweep;
  for (Waiting& waiting : backlog_.take_unknown()) {
    if (sweep.seconds() > kSecondsForLastSweep || is_unknown(worker, waiting))
      backlog_.push(std::move(waiting));
  }
  backlog_.charge(sweep.seconds());
  while (!is_interrupted(worker) && seconds_left() > 0) {
    std::optional<Waiting> waiting = backlog_.pop_unknown();
    if (!waiting && take_up_one(worker)) continue;
    if (!waiting) return;
    const Stopwatch spent;
    investigate_one(team, *std::move(waiting));
    backlog_.charge(spent.seconds());
  }
}

void Findings::file(Finding finding, const Catalog::Entered& entered) {
  finding.id = entered.id;
  seen_.insert(finding.id);
  std::vector<std::string> replaced = entered.replaced;
  std::erase_if(replaced, [&](const std::string& id) { return earlier_.contains(id); });
  for (const Finding& other : findings_) {
    if (!std::ranges::contains(replaced, other.id)) continue;
    finding.count += other.count;
    finding.found_at = std::min(finding.found_at, other.found_at);
  }
  if (const auto known = std::ranges::find(findings_, finding.id, &Finding::id); known != findings_.end()) {
    known->count += finding.count;
  } else {
    write_finding(options_.folder / "findings" / finding.id, finding, subject_);
    announce_(findings_.emplace_back(std::move(finding)));
  }
  for (const std::string& id : replaced) remove(id);
}

void Findings::count(const std::string& id) {
  const auto known = std::ranges::find(findings_, id, &Finding::id);
  if (known == findings_.end()) return;
  ++known->count;
  seen_.insert(id);
}

void Findings::remove(const std::string& id) {
  std::erase_if(findings_, [&](const Finding& finding) { return finding.id == id; });
  seen_.erase(id);
  superseded_.push_back(id);
}

Strings Findings::superseded() const {
  const std::scoped_lock lock(mutex_);
  return superseded_;
}

bool Findings::retire(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  if (std::erase(superseded_, id) == 0 || std::ranges::contains(findings_, id, &Finding::id)) return false;
  move_folder(options_.folder / "findings" / id, options_.folder / "superseded" / id);
  return true;
}

std::vector<Finding> Findings::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Finding> sorted = findings_;
  std::ranges::stable_sort(sorted, {}, &Finding::severity);
  return sorted;
}

size_t Findings::size() const {
  const std::scoped_lock lock(mutex_);
  return findings_.size();
}

std::set<std::string> Findings::seen() const {
  const std::scoped_lock lock(mutex_);
  return seen_;
}

}  // namespace opsieve
