#include "triage/causes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "graph/large.hpp"
#include "graph/malformed.hpp"
#include "triage/blame.hpp"
#include "triage/history.hpp"
#include "triage/kin.hpp"
#include "triage/order.hpp"
#include "triage/passes.hpp"
#include "triage/symptom.hpp"

namespace opsieve {
namespace {

constexpr int kTriesToRecur = 12;
constexpr size_t kLongestTitle = 200;
constexpr std::string_view kWhenOptimized = " when optimized";

Severity severity_of(const Finding& finding, bool special_values) {
  if (!finding.content.broken.empty()) return Severity::crash_on_invalid_model;
  const Failure& failure = finding.failure;
  if (is_refusal(failure.fault)) return Severity::refused;
  if (failure.fault == Fault::leak) return Severity::refused;
  const bool silent = failure.fault == Fault::input_changed || failure.fault == Fault::unwritten ||
                      failure.fault == Fault::gap_written;
  if (!is_wrong_result(failure.fault) && !silent) return Severity::crash;
  const bool zero_sign = failure.fault == Fault::wrong_value && failure.mismatch.miss == Miss::zero_sign;
  return special_values || zero_sign ? Severity::wrong_on_special_values : Severity::wrong_on_ordinary_values;
}

std::string slug(std::string_view text) {
  constexpr size_t kLongest = 40;
  std::string word;
  for (const unsigned char c : text.substr(0, kLongest)) {
    if (std::isalnum(c) != 0) {
      word += static_cast<char>(std::tolower(c));
    } else if (!word.empty() && !word.ends_with('-')) {
      word += '-';
    }
  }
  return word.ends_with('-') ? word.substr(0, word.size() - 1) : word;
}

/// What a cause is called.
struct Naming {
  std::string subject;   ///< what is at fault; the start of the ID
  std::string identity;  ///< all that tells the cause from others with that subject and symptom
  std::string shown;     ///< the subject in the title
  std::string circumstances;
  bool by_words = true;  ///< whether the words of a refusal, and the signal of a crash, tell causes apart too
};

void name(Cause& cause, const Naming& naming) {
  Finding& finding = cause.finding;
  const Blame& blame = finding.blame;
  const std::string symptom = symptom_of(finding.failure);
  finding.family = fmt::format("{}|{}|{}", symptom, blame.optimizer, blame.pass);
  const uint64_t hash = hash_text(fmt::format(
      "{}|{}|{}", naming.subject, naming.by_words ? finding.family : blame.pass, naming.identity));
  finding.id =
      fmt::format("{}-{}-{:06x}", slug(naming.subject), name_of(finding.failure.fault), hash & 0xffffffU);
  const bool refused = is_refusal(finding.failure.fault);
  const std::string by = !blame.pass.empty() ? " after " + blame.pass
                         : blame.optimizer   ? std::string(kWhenOptimized)
                                             : "";
  finding.title =
      fmt::format("{}: {}{}{}{}", naming.shown, refused ? refusal_in_words(finding.failure.fault) : symptom,
                  by, naming.circumstances, refused ? ": " + gist_of(finding.failure.message) : "");
  if (finding.title.size() > kLongestTitle)
    finding.title.replace(kLongestTitle - 3, std::string::npos, "...");
  std::ranges::replace_if(finding.title, [](char c) { return c < ' ' || c > '~'; }, '?');
}

/// "Relu", "Relu/Tanh" or "Relu and 5 like operators"
std::string with_its_kin(const std::string& op, const Strings& kin) {
  if (kin.size() > 2) return fmt::format("{} and {} like operators", op, kin.size());
  return fmt::format("{}{}{}", op, kin.empty() ? "" : "/", fmt::join(kin, "/"));
}

/// The telling traits, less those that come and go with how far a case of this cause could be shrunk.
std::string identity_of(const Needs& needs, const Finding& finding) {
  // A stray read shows only where it meets a guard page, which hangs on sizes, types and layouts by chance.
  if (finding.failure.fault == Fault::read_outside) return {};
  Strings traits = needs.telling;
  if (needs.about_form || needs.special_values) std::erase(traits, kManyElements);
  if (finding.blame.optimizer) std::erase(traits, kConstant);
  return fmt::format("{}", fmt::join(traits, ","));
}

/// What a faulty pass was working on, less the conversions and fillers around it. Nothing for a long pattern,
/// which has many spellings and a pass to itself.
std::string heart_of(Strings operators) {
  std::erase_if(operators, [](const std::string& op) {
    return op == kAnyOperator || op == "QuantizeLinear" || op == "DequantizeLinear" ||
           std::ranges::contains(kFillers, op);
  });
  if (operators.size() > 2) return {};
  std::ranges::sort(operators);
  operators.erase(std::ranges::unique(operators).begin(), operators.end());
  return fmt::format("{}", fmt::join(operators, ","));
}

void name_by_needs(Cause& cause, const Needs& needs, const std::vector<Strings>& kin) {
  constexpr size_t kMostNamed = 5;
  Finding& finding = cause.finding;
  finding.triggers = {needs.trigger};
  Strings first_of_kin;
  Strings shown;
  for (size_t i = 0; i < std::min(kin.size(), kMostNamed); ++i) {
    const std::string& op = needs.trigger.parts[i].op;
    first_of_kin.push_back(kin[i].empty() ? op : std::min(op, kin[i][0]));
    shown.push_back(with_its_kin(op, kin[i]));
    finding.traits.push_back("op=" + op);
    for (const std::string& other : kin[i]) {
      for (Trigger::Part& part : finding.triggers.emplace_back(needs.trigger).parts) {
        if (part.op == op) part.op = other;
      }
      finding.traits.push_back("also=" + other);
    }
  }
  const auto joined = [](const Strings& names) {
    return names.empty() ? "Graph" : fmt::format("{}", fmt::join(names, " + "));
  };
  // A target's own words tell its refusals apart better than traits do.
  const bool refused = is_refusal(finding.failure.fault);
  Naming naming{joined(first_of_kin), refused ? "" : identity_of(needs, finding), joined(shown)};
  if (!needs.shown.empty()) naming.circumstances = fmt::format(" with {}", fmt::join(needs.shown, ", "));
  if (!finding.blame.pass.empty()) {
    // One missing check in a pass shows in many forms, and with the words of whatever meets its result.
    naming.subject = finding.blame.pass;
    naming.identity = heart_of(first_of_kin);
    naming.by_words = false;
  } else if (first_of_kin.size() >= 3 && needs.telling.size() >= 2) {
    // A rewrite that looks through one operator looks through others, whose operands may not let them stand
    // in.
    naming.subject = joined({first_of_kin.front(), first_of_kin.back()});
  } else if (refused && std::ranges::contains(needs.telling, kEmptyTensor)) {
    // A kernel that does not expect an empty tensor stumbles at whichever check the empty axis meets first.
    naming.identity = kEmptyTensor;
    naming.by_words = false;
  }
  name(cause, naming);

  finding.traits.append_range(needs.shown);
  finding.severity = severity_of(finding, needs.special_values);
}

void name_by_rule(Cause& cause) {
  const std::string& broken = cause.finding.content.broken;
  const size_t colon = std::min(broken.find(": "), broken.size());
  const std::string rule = broken.substr(std::min(colon + 2, broken.size()));
  const std::string op = broken.substr(0, colon);
  const std::string_view breaker = broken.starts_with(kMalformedCall) ? "when it" : "on a model that";
  name(cause, {op, rule, op, fmt::format(" {} breaks the rule \"{}\"", breaker, rule)});
  cause.finding.family += broken;
  cause.finding.traits = {"op=" + op, "broken=" + rule};
  cause.finding.severity = Severity::crash_on_invalid_model;
}

/// Nothing in the case can be blamed, so the place of a crash is all that there is to go by.
Cause never_again(const Case& content, const Failure& failure) {
  Cause cause{{.content = content, .failure = failure, .rate = 1.0 / (kTriesToRecur + 1)}};
  const std::string place = failure.crash.frames.empty() ? "" : " in " + failure.crash.frames[0];
  name(cause, {"once", place, "Seen once",
               fmt::format("{} that {} more tries did not repeat", place, kTriesToRecur)});
  cause.finding.family += place;
  cause.unrepeated = true;
  cause.finding.severity = severity_of(cause.finding, false);
  cause.settled = true;
  return cause;
}

/// What such a failure needs lies between its cases, where traits do not reach: the operator is its name.
Cause after_history(const Case& content, const Failure& failure, const History& earlier) {
  const int node = earlier.size() > kLongHistory ? -1 : evident_node(content, failure);
  Cause cause{{.content = content, .failure = failure, .blame = {.node = node}, .earlier = earlier}, true};
  const std::string op = node < 0 ? "Graph" : content.main.operations[node].op;
  const std::string after =
      earlier.size() == 1 ? " after an earlier case" : fmt::format(" after {} earlier cases", earlier.size());
  name(cause, {op, "history", op, after + " in the same process"});
  cause.finding.family += "history";
  cause.finding.traits = {"op=" + op, "earlier cases"};
  if (node >= 0) cause.finding.triggers = {Trigger{{{.op = op}}}};
  cause.finding.severity = severity_of(cause.finding, false);
  return cause;
}

/// Not every configuration is a level of optimization: it may be another engine, say.
void name_configuration(Finding& finding, const TargetInfo& target) {
  const std::string& name = target.configurations[finding.failure.settings.configuration];
  const size_t at = finding.title.find(kWhenOptimized);
  if (at == std::string::npos || name.starts_with("optimizer")) return;
  finding.title.replace(at, kWhenOptimized.size(), " (" + name + ")");
  std::ranges::replace_if(finding.title, [](char c) { return c < ' ' || c > '~'; }, '?');
}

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

Cause unshrunk(Case content, Failure failure) {
  const Blame blame{.node = evident_node(content, failure)};
  Cause cause{{.content = std::move(content), .failure = std::move(failure), .blame = blame}};
  name(cause, {"unshrunk", "", "Not fully shrunk"});
  cause.finding.severity = severity_of(cause.finding, false);
  return cause;
}

}  // namespace opsieve
