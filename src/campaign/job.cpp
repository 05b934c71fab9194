#include "campaign/job.hpp"

#include <algorithm>
#include <map>

#include "campaign/pack.hpp"
#include "campaign/packer.hpp"
#include "campaign/probes.hpp"
#include "campaign/settings.hpp"
#include "formats/onnx_export.hpp"
#include "graph/malformed.hpp"
#include "ops/own.hpp"

namespace opsieve {
namespace {

constexpr size_t kCasesPerBatch = 24;
constexpr size_t kRememberedCases = 128;
/// With no time limit, this many unsupported models in a row end the campaign.
constexpr int64_t kHopeless = 2000;

Guide guide_for(Ledger& ledger) {
  std::vector<const Support*> supports;
  std::vector<Findings*> findings;
  for (const Support& one : ledger.supports) supports.push_back(&one);
  for (Findings& one : ledger.findings) findings.push_back(&one);
  return Guide(std::move(supports), std::move(findings));
}

/// ONNX's own inference rejects a few of the forms that edits arrive at, and no runtime is to blame for that.
/// Checking takes as long as mutating, so it waits for a refusal.
bool trips_inference(const Prepared& prepared) {
  const Case& content = prepared.trial.content;
  const auto is_ours = [](const Operation& operation) { return is_own(operation.op); };
  return prepared.descent != Descent::fresh && std::ranges::none_of(content.main.operations, is_ours) &&
         !onnx_checker_error(export_onnx(content)).empty();
}

class Loop {
 public:
  Loop(Ledger& ledger, Team& team) : ledger_(ledger), team_(team), guide_(guide_for(ledger)) {}

  void run() {
    // What a pack reached could not be put down to one case.
    if (breeder_ == nullptr &&
        std::ranges::any_of(team_.workers(), &TargetInfo::slow_to_load, &Worker::info)) {
      run_in_packs();
    } else {
      run_one_by_one();
    }
    for (Findings& findings : ledger_.findings) findings.finish(team_);
  }

 private:
  // More cases are made while the first target runs the last.
  void run_one_by_one() {
    std::optional<Prepared> running;
    while (true) {
      if (ready_.empty()) prepare_batch();
      if (ready_.empty() && !running) break;
      if (running) conclude(*running);
      running.reset();
      if (ledger_.is_over()) ready_.clear();
      if (ready_.empty()) continue;
      running = std::move(ready_.front());
      ready_.pop_front();
      if (running->ticket) since_large_ = {};
      submit(*running, 0);
    }
  }

  void run_in_packs() {
    Packer<Prepared> packer;
    while (!ledger_.is_over()) {
      std::vector<Prepared> pack;
      if (ledger_.claim()) {
        Prepared prepared = ledger_.source.next(guide_, team_);
        pack = packer.add(prepared.trial.content, std::move(prepared));
      } else if (pack = packer.take_fullest(); pack.empty()) {
        return;
      }
      if (!pack.empty()) conclude(pack);
    }
  }

  /// With a core to spare, one case at a time overlaps with the target. Without, a run of them is faster,
  /// since generator and target then evict each other from the caches less often.
  void prepare_batch() {
    const size_t count = ledger_.options.cores > ledger_.options.jobs ? 1 : kCasesPerBatch;
    while (ready_.size() < count && ledger_.claim()) {
      if (!is_small(ready_.emplace_back(ledger_.source.next(guide_, team_)).trial.content)) return;
    }
  }

  void submit(Prepared& prepared, size_t target) {
    std::optional<Job>& job = prepared.jobs[target];
    if (!job) return;
    prepared.trial.job = {std::move(job->model), std::move(job->runs), job->settings};
    if (breeder_ != nullptr) watch_next_job(team_[target], Watch::news);
    team_[target].submit(prepared.trial.job, is_small(prepared.trial.content));
  }

  Verdict collect(const Prepared& prepared, size_t target) {
    if (!prepared.jobs[target]) return {.kind = Verdict::unsupported};
    Outcome outcome = team_[target].collect();
    if (breeder_ != nullptr && (outcome.status == Status::ok || is_refusal(outcome.status)))
      feedback_[target] = take_feedback(team_[target]);
    Verdict verdict = judge(team_[target], prepared.trial, std::move(outcome));
    if (verdict.kind == Verdict::failed && is_refusal(verdict.failure.fault) && trips_inference(prepared))
      verdict.kind = Verdict::unsupported;
    return verdict;
  }

  /// A library lists its operators, so it has each in some form, however many others it turns down first.
  bool is_too_soon_to_learn(const Prepared& prepared, size_t target, const Verdict& verdict) {
    constexpr int kTries = 200;
    if (team_[target].info().format != ModelFormat::calls || prepared.forms.size() != 1) return false;
    int& tries = tries_before_support_[{target, prepared.forms[0].op}];
    tries = verdict.kind == Verdict::unsupported ? std::min(tries + 1, kTries) : kTries;
    return tries < kTries;
  }

  /// Learns from a verdict, and files it if it is a failure.
  Result take_in(const Prepared& prepared, size_t target, Verdict verdict) {
    const Case& content = prepared.trial.content;
    const auto file = [&](const Case& failing, const Failure& failure) {
      ledger_.findings[target].add(team_[target], failing, failure, histories_[target]);
    };
    std::optional<int> lacking;
    const bool excused = prepared.descent != Descent::fresh && verdict.kind == Verdict::unsupported &&
                         is_refusal(verdict.status);
    // That a target turns down a size, or what ONNX itself does, says nothing of the form.
    if (content.broken.empty() && !prepared.ticket && !excused) {
      lacking = is_too_soon_to_learn(prepared, target, verdict)
                    ? 0
                    : learn(ledger_.supports[target], team_[target], content, prepared.forms, verdict, file);
    }
    // Each such hang would cost a whole time-out again.
    if (verdict.status == Status::hung && !malformation_of(content).empty())
      ledger_.source.retire(malformation_of(content));
    if (verdict.kind == Verdict::failed) file(content, verdict.failure);
    return {std::move(verdict), lacking};
  }

  // The targets take turns, since a worker's time and memory are watched only while it is waited for.
  void conclude(Prepared& prepared) {
    results_.clear();
    feedback_.assign(breeder_ != nullptr ? team_.size() : 0, {});
    for (size_t target = 0; target < team_.size(); ++target) {
      if (target > 0) submit(prepared, target);
      results_.push_back(take_in(prepared, target, collect(prepared, target)));
    }
    if (prepared.ticket) ledger_.source.sizes().settle(*prepared.ticket, since_large_.seconds());
    if (breeder_ != nullptr && !prepared.ticket)
      breeder_->take_in(prepared.trial.content, prepared.descent, prepared.forms, feedback_);
    count(prepared, results_);
    remember(std::move(prepared));
    for (Findings& findings : ledger_.findings) findings.work(team_);
  }

  void conclude(std::vector<Prepared>& pack) {
    std::vector<std::vector<Result>> results(pack.size());
    for (size_t target = 0; target < team_.size(); ++target) {
      std::vector<Trial*> members;
      for (Prepared& prepared : pack) {
        std::optional<Job>& job = prepared.jobs[target];
        if (job) members.emplace_back(&prepared.trial)->job = *std::move(job);
      }
      auto verdicts = run_packed(team_[target], members, [&](const Case& failing, const Failure& failure) {
        ledger_.findings[target].add(team_[target], failing, failure);
      });
      for (size_t i = 0, member = 0; i < pack.size(); ++i) {
        Verdict verdict =
            pack[i].jobs[target] ? std::move(verdicts[member++]) : Verdict{Verdict::unsupported};
        results[i].push_back(take_in(pack[i], target, std::move(verdict)));
      }
    }
    for (size_t i = 0; i < pack.size(); ++i) count(pack[i], results[i]);
    for (Findings& findings : ledger_.findings) findings.work(team_);
  }

  /// A later failure may need this case before it.
  void remember(Prepared prepared) {
    if (prepared.ticket) return;
    const auto content = std::make_shared<const Case>(std::move(prepared.trial.content));
    for (size_t target = 0; target < team_.size(); ++target) {
      std::deque<Earlier>& history = histories_[target];
      const Status status = results_[target].verdict.status;
      if (status != Status::ok && status != Status::unsupported && !is_refusal(status)) {
        history.clear();  // the process has gone
      } else if (prepared.jobs[target]) {
        history.push_back({content, prepared.jobs[target]->settings});
        if (history.size() > kRememberedCases) history.pop_front();
      }
    }
  }

  void count(const Prepared& prepared, std::span<const Result> results) {
    if (ledger_.totals.count(prepared, results)) return;
    ledger_.give_back();
    if (!ledger_.options.seconds && ledger_.totals.unsupported_in_a_row() >= kHopeless) ledger_.ended = true;
  }

  Ledger& ledger_;
  Team& team_;
  Guide guide_;
  std::deque<Prepared> ready_;
  std::map<std::pair<size_t, int>, int> tries_before_support_;  ///< by target and operator
  std::vector<Result> results_;
  std::vector<std::deque<Earlier>> histories_{team_.size()};
  Stopwatch since_large_;
  Breeder* breeder_ = ledger_.source.breeder();
  std::vector<std::optional<Feedback>> feedback_;
};

}  // namespace

Ledger::Ledger(const CampaignOptions& options, Source& source, Team& team, const Stopwatch& clock,
               const std::atomic<bool>& stop, const std::function<void(const Finding&)>& announce)
    : options(options),
      clock(clock),
      source(source),
      totals(options, team.subjects(), source.scope()),
      supports(team.size()),
      stop_(stop) {
  Summary earlier = totals.summary();
  source.skip_to(options.shard.first_case() + earlier.next_case[options.generate.seed]);
  for (size_t target = 0; target < team.size(); ++target)
    findings.emplace_back(options, earlier, target, clock, announce);
}

bool Ledger::is_over() const {
  return stop_ || ended || (options.seconds && clock.seconds() >= *options.seconds);
}

bool Ledger::claim() {
  if (is_over()) return false;
  for (int64_t taken = claimed_; !options.cases || taken < *options.cases;) {
    if (claimed_.compare_exchange_weak(taken, taken + 1)) return true;
  }
  return false;
}

void run_job(Ledger& ledger, Team& team) { Loop(ledger, team).run(); }

}  // namespace opsieve
