#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "base/error.hpp"
#include "campaign/team.hpp"
#include "cli/commands.hpp"
#include "graph/describe.hpp"
#include "report/repro.hpp"
#include "triage/history.hpp"

namespace opsieve {
namespace {

std::vector<NamedTarget> stored_targets(const std::vector<Subject>& subjects) {
  std::vector<NamedTarget> targets;
  for (const Subject& subject : subjects) targets.push_back({subject.label, anchored(subject).spec});
  return targets;
}

Verdict try_again(Worker& worker, const Finding& finding) {
  Settings settings = finding.failure.settings;
  settings.configuration =
      std::min(settings.configuration, static_cast<int>(worker.info().configurations.size()) - 1);
  Trial trial;
  try {
    trial = make_trial(finding.content, worker.info().format, settings);
  } catch (const Unsupported& error) {
    return {Verdict::unsupported, {.message = error.what()}};
  }
  std::optional<Prelude> prelude;
  if (!finding.earlier.empty()) prelude.emplace(worker, finding.earlier);
  const int tries = tries_for(finding.rate);
  Verdict verdict = run_trial(worker, trial);
  for (int tried = 1; tried < tries && verdict.kind == Verdict::pass; ++tried)
    verdict = run_trial(worker, trial);
  return verdict;
}

}  // namespace

Exit replay_command(const Path& path, const TargetArguments& target, const GateFiles& files) {
  if (std::filesystem::is_regular_file(path)) {
    if (target.targets.empty()) throw Invalid(path.string() + " is a bare case, so it needs --target");
    return check_command({path.string()}, target.one(), false);
  }
  const auto start = std::chrono::steady_clock::now();
  Gate gate(files);
  const std::optional<Summary> campaign = read_summary(path);
  Subject subject;
  const std::vector<Finding> findings =
      campaign ? read_findings(path) : std::vector{read_finding(path, &subject)};
  const std::vector<NamedTarget> targets =
      target.applied_to(stored_targets(campaign ? subjects_of(*campaign) : std::vector{subject}));
  Team team(targets);
  if (!campaign) fmt::print("{}\n", describe(findings[0].content));
  int failing = 0;
  int fixed = 0;
  for (const Finding& finding : findings) {
    const auto own = std::ranges::find(targets, finding.label, &NamedTarget::label);
    Worker& worker = team[own == targets.end() ? 0 : own - targets.begin()];
    const Verdict verdict = try_again(worker, finding);
    if (verdict.kind == Verdict::failed) {
      ++failing;
      fmt::print("still failing  {}{}: {}\n", finding.id, gate.is_known(finding) ? " (known)" : "",
                 printable(verdict.failure.message));
      Finding now = finding;
      now.failure = verdict.failure;
      gate.add(now, {worker.spec(), worker.info()});
    } else if (verdict.kind == Verdict::unsupported) {
      gate.add({finding.id, TestResult::skipped, "unsupported: " + verdict.failure.message});
      fmt::print("unsupported    {}: {}\n", finding.id, printable(verdict.failure.message));
    } else {
      ++fixed;
      gate.add({finding.id});
      fmt::print("fixed          {}: {}\n", finding.id, printable(finding.title));
    }
  }
  if (campaign) fmt::print("{} of {} findings still fail, {} are fixed\n", failing, findings.size(), fixed);
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  if (gate.close(team[0].info().name, spent.count())) return kFindings;
  return fixed + failing > 0 ? kClean : kNothingJudged;
}

}  // namespace opsieve
