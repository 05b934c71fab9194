#include "triage/naming.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "graph/malformed.hpp"
#include "triage/blame.hpp"
#include "triage/history.hpp"
#include "triage/order.hpp"
#include "triage/symptom.hpp"

namespace opsieve {
namespace {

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

}  // namespace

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

void name_configuration(Finding& finding, const TargetInfo& target) {
  const std::string& name = target.configurations[finding.failure.settings.configuration];
  const size_t at = finding.title.find(kWhenOptimized);
  if (at == std::string::npos || name.starts_with("optimizer")) return;
  finding.title.replace(at, kWhenOptimized.size(), " (" + name + ")");
  std::ranges::replace_if(finding.title, [](char c) { return c < ' ' || c > '~'; }, '?');
}

Cause unshrunk(Case content, Failure failure) {
  const Blame blame{.node = evident_node(content, failure)};
  Cause cause{{.content = std::move(content), .failure = std::move(failure), .blame = blame}};
  name(cause, {"unshrunk", "", "Not fully shrunk"});
  cause.finding.severity = severity_of(cause.finding, false);
  return cause;
}

}  // namespace opsieve
