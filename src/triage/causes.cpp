#include "triage/causes.hpp"

#include <algorithm>

#include "graph/large.hpp"
#include "triage/blame.hpp"
#include "triage/history.hpp"
#include "triage/kin.hpp"
#include "triage/naming.hpp"
#include "triage/passes.hpp"

namespace opsieve {
namespace {

Cause study(Worker& worker, const Case& content, const Failure& failure, double seconds) {
  Shrinker shrinker(worker, content, failure, seconds);
  std::optional<Needs> needs;
  std::vector<Strings> kin;
  Blame blame;
  double rate = 1;
  bool settled = false;
  try {
    if (shrinker.measure_rate(1, kTriesToRecur) == 0) return never_again(content, failure);
    shrink(shrinker);
    // A failure that comes and goes may have left the case larger than it need be.
    rate = shrinker.failing_is_slow()
               ? 1
               : shrinker.measure_rate(failure.fault == Fault::crash ? 2 : 4, kTriesToRecur);
    if (rate < 1) shrink(shrinker);
    if (content.broken.empty()) {
      needs = find_needs(shrinker);
      kin = find_kin(shrinker, *needs);
    }
    blame = find_blame(shrinker);
    settled = true;
    if (!is_large(shrinker.best())) polish_values(shrinker);
    if (rate < 1) rate = shrinker.measure_rate(1 + kTriesToRecur, 2 * kTriesToRecur);
    if (rate == 0) return never_again(content, failure);
  } catch (const OutOfTime&) {    // NOLINT(bugprone-empty-catch): the shrinker holds its best
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch)
  }
  if (!settled) return unshrunk(shrinker.best(), shrinker.failure());
  Cause cause{
      {.content = shrinker.best(), .failure = shrinker.failure(), .blame = std::move(blame), .rate = rate}};
  cause.settled = true;
  if (needs) {
    name_by_needs(cause, *needs, kin);
  } else {
    name_by_rule(cause);
  }
  name_configuration(cause.finding, worker.info());
  return cause;
}

/// Without an optimizer, a quantized operand is just a pair of conversions, and a fault of those must have
/// one name however they are spelled. The first cause stays as a way to recognize it.
Cause spell_out_quantization(Worker& worker, Cause cause, double seconds) {
  const Finding& finding = cause.finding;
  const auto is_quantized = [](const Operand& operand) { return operand.quantization.has_value(); };
  const bool plain =
      cause.settled && finding.rate >= 1 && !finding.blame.optimizer && finding.content.broken.empty();
  if (!plain || std::ranges::none_of(finding.content.main.operands, is_quantized)) return cause;
  Shrinker checker(worker, finding.content, finding.failure, seconds);
  Case spelled = with_explicit_quantization(finding.content);
  Failure failure;
  try {
    if (checker.ask(spelled, finding.failure.settings, &failure) != Shrinker::Answer::fails) return cause;
  } catch (const OutOfTime&) {
    return cause;
  }
  Cause named = study(worker, spelled, failure, seconds);
  if (!named.settled) return cause;
  named.finding.triggers.append_range(cause.finding.triggers);
  return named;
}

Cause study_hang(Worker& worker, const Case& content, const Failure& failure, double seconds) {
  Cause cause = study(worker, content, failure, seconds);

  if (!cause.settled || cause.unrepeated) return cause;
  // The steps had a short timeout, and the model may have been merely slow: compiled on first use, say.
  const Case& shrunk = cause.finding.content;
  const bool hangs =
      worker.run(make_trial(shrunk, worker.info().format, cause.finding.failure.settings).job).status ==
      Status::hung;
  if (hangs) return cause;
  cause = unshrunk(content, failure);
  cause.dismissed =
      worker.run(make_trial(content, worker.info().format, failure.settings).job).status == Status::ok;
  return cause;
}

}  // namespace

Cause investigate(Worker& worker, const Case& content, const Failure& failure, double seconds) {
  try {
    if (failure.fault == Fault::hang) return study_hang(worker, content, failure, seconds);
    const Stopwatch clock;
    Cause cause = study(worker, content, failure, seconds);
    return spell_out_quantization(worker, std::move(cause), seconds - clock.seconds());
  } catch (const Interrupted&) {
    return unshrunk(content, failure);
  }
}

std::optional<Cause> investigate_with_history(Worker& worker, const Case& content, const Failure& failure,
                                              const History& history, double seconds) {
  const Stopwatch clock;
  try {
    const std::optional<History> needed = needed_history(worker, content, failure, history, seconds);
    if (!needed) return {};
    const Prelude prelude(worker, *needed);
    if (needed->empty()) return study(worker, content, failure, seconds - clock.seconds());
    Shrinker shrinker(worker, content, failure, seconds - clock.seconds());
    try {
      shrink(shrinker);
      if (needed->size() <= kLongHistory) polish_values(shrinker);
    } catch (const OutOfTime&) {  // NOLINT(bugprone-empty-catch): the shrinker holds its best
    }
    return after_history(shrinker.best(), shrinker.failure(), *needed);
  } catch (const Interrupted&) {
    return {};
  }
}

Verdict find_failure(Worker& worker, Trial& trial) {
  Verdict result{.kind = Verdict::unsupported};
  for (const int threads : {1, 4}) {
    for (int configuration = 0; configuration < std::ssize(worker.info().configurations); ++configuration) {
      trial.job.settings = {configuration, threads};
      Verdict verdict = run_trial(worker, trial);
      if (verdict.kind == Verdict::failed) return verdict;
      if (result.kind == Verdict::unsupported) result = std::move(verdict);
    }
  }
  return result;
}

}  // namespace opsieve
