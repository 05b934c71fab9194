#include "triage/catalog.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/error.hpp"
#include "triage/likeness.hpp"
#include "triage/symptom.hpp"

namespace opsieve {
namespace {

/// Per operation, whether it can have had a part in the failure.
std::vector<bool> suspects(const Graph& graph, const Failure& failure) {
  const bool in_one_output = is_wrong_result(failure.fault) && failure.operand >= 0;
  std::vector<bool> suspect(graph.operations.size(), !in_one_output);
  if (!in_one_output) return suspect;
  std::vector<bool> feeds(graph.operands.size());
  feeds[graph.outputs[failure.operand]] = true;
  for (size_t index = suspect.size(); index-- > 0;) {
    const Operation& operation = graph.operations[index];
    suspect[index] = std::ranges::any_of(operation.outputs, [&](OperandId id) { return feeds[id]; });
    if (suspect[index]) operation.for_each_use([&](OperandId id) { feeds[id] = true; });
  }
  return suspect;
}

/// A cause that no operation could be blamed for has one trigger, without parts.
std::span<const Trigger> triggers_of(const Finding& finding) {
  static const Trigger kNone;
  return finding.triggers.empty() ? std::span(&kNone, 1) : finding.triggers;
}

/// What the case without some operations still does wrong.
std::optional<std::pair<Case, Failure>> failure_of_rest(Worker& worker, const Cutter& cutter,
                                                        const std::vector<bool>& kept,
                                                        const Settings& settings) {
  try {
    Case rest = cutter.keep(kept);
    if (rest.main.operations.empty()) return {};
    Trial trial = make_trial(std::move(rest), worker.info().format, settings);
    Verdict verdict = run_trial(worker, trial);
    if (verdict.kind != Verdict::failed) return {};
    return std::pair(std::move(trial.content), std::move(verdict.failure));
  } catch (const Invalid&) {
    return {};
  } catch (const Unsupported&) {
    return {};
  }
}

}  // namespace

double Catalog::Known::precision() const {
  return std::min((static_cast<double>(hits) + 0.5) / (static_cast<double>(let_through) + 3), 1.0);
}

// A trigger that is seldom right stands for many healthy operations, which may hold other faults: it is let
// through more often. The dearer the failure, and the more often it has been seen, the less so.
double Catalog::Known::chance_to_keep() const {
  if (fault == Fault::hang || fault == Fault::memory || fault == Fault::timed_out)
    return std::max(std::pow(1 - precision(), 200), 0.002);
  const bool ends_worker =
      fault == Fault::crash || fault == Fault::device_fault || fault == Fault::read_outside;
  const double weariness = ends_worker ? 3 : std::min(1 + (static_cast<double>(hits) / 20), 3.0);
  return std::max(std::pow(1 - precision(), 8 * weariness), 0.03 / weariness);
}

Catalog::Entered Catalog::add(const Finding& finding) {
  // For a refusal the words are enough.
  const auto explains = [&](const Trigger& general, const Trigger& special) {
    return is_refusal(finding.failure.fault)
               ? std::ranges::equal(general.parts, special.parts, {}, &Trigger::Part::op, &Trigger::Part::op)
               : general.explains(special);
  };
  const std::scoped_lock lock(mutex_);
  auto same = std::ranges::find(known_, finding.id, &Known::id);
  if (same == known_.end()) {
    same = std::ranges::find_if(known_, [&](const Known& known) {
      return known.family == finding.family &&
             std::ranges::any_of(triggers_of(finding),
                                 [&](const Trigger& one) { return explains(known.trigger, one); });
    });
  }
  Entered entered{same == known_.end() ? finding.id : same->id, same == known_.end()};
  for (const Known& known : known_) {
    const bool special_case = entered.is_new && known.family == finding.family &&
                              std::ranges::any_of(triggers_of(finding), [&](const Trigger& one) {
                                return explains(one, known.trigger);
                              });
    if (special_case && !std::ranges::contains(entered.replaced, known.id))
      entered.replaced.push_back(known.id);
  }
  for (Known& known : known_) {
    if (std::ranges::contains(entered.replaced, known.id)) known.id = entered.id;
  }
  add_triggers(finding, entered.id);
  return entered;
}

void Catalog::restore(const Finding& finding) {
  const std::scoped_lock lock(mutex_);
  add_triggers(finding, finding.id);
}

bool Catalog::has(const std::string& id) const {
  const std::shared_lock lock(mutex_);
  return std::ranges::contains(known_, id, &Known::id);
}

void Catalog::add_triggers(const Finding& finding, const std::string& id) {
  for (const Trigger& one : triggers_of(finding)) {
    const auto has_it = [&](const Known& known) { return known.id == id && known.trigger.covers(one); };
    if (std::ranges::any_of(known_, has_it)) continue;
    Known& known =
        known_.emplace_back(id, finding.family, symptom_of(finding.failure), finding.content.broken,
                            finding.failure.fault, finding.blame.optimizer, one);
    if (one.parts.empty()) continue;
    if (one.parts.back().op != kAnyOperator) {
      by_last_operator_.try_emplace(one.parts.back().op, for_any_operator_).first->second.push_back(&known);
      continue;
    }
    for_any_operator_.push_back(&known);
    for (auto& [op, list] : by_last_operator_) list.push_back(&known);
  }
}

const std::vector<Catalog::Known*>& Catalog::ending_in(const std::string& op) const {
  const auto listed = by_last_operator_.find(op);
  return listed == by_last_operator_.end() ? for_any_operator_ : listed->second;
}

Catalog::Recognized Catalog::credit(Known& known) {
  const auto hits = static_cast<uint64_t>(++known.hits);
  // The looser the trigger, the more may hide behind it.
  return {known.id, std::has_single_bit(hits) || (known.precision() < 0.3 && hits % 3 == 0)};
}

Catalog::Known* Catalog::find_by_words(const Case& content, const Failure& failure) {
  const std::string symptom = symptom_of(failure);
  const auto found = std::ranges::find_if(known_, [&](const Known& known) {
    const auto is_there = [&](const Trigger::Part& part) {
      return std::ranges::contains(content.main.operations, part.op, &Operation::op);
    };
    const bool telling = !known.broken.empty() || (is_refusal(known.fault) && !known.trigger.parts.empty());
    return telling && known.symptom == symptom && known.broken == content.broken &&
           std::ranges::all_of(known.trigger.parts, is_there);
  });
  return found == known_.end() ? nullptr : &*found;
}

/// Clears in `kept` the operations that match a trigger, and gives the likeliest cause of the failure.
Catalog::Known* Catalog::find_matches(const Cutter& cutter, const Failure& failure, std::vector<bool>& kept) {
  const Case& content = cutter.content();
  const std::vector<bool> suspect = suspects(content.main, failure);
  const std::string symptom = symptom_of(failure);
  const auto value_of = [&](OperandId id) -> const Bounds& {
    return cutter.value_of(id, std::max(failure.run, 0));
  };
  Known* likeliest = nullptr;
  for (int index = 0; index < std::ssize(kept); ++index) {
    for (Known* known : ending_in(content.main.operations[index].op)) {
      if ((known->optimizer && failure.settings.configuration == 0) ||
          !known->trigger.matches(content, index, value_of))
        continue;
      kept[index] = false;
      const bool is_output = failure.operand >= 0 && is_wrong_result(failure.fault) &&
                             std::ranges::contains(content.main.operations[index].outputs,
                                                   content.main.outputs[failure.operand]);
      const bool alike = known->symptom == symptom ||
                         (!is_output && is_wrong_result(known->fault) && is_wrong_result(failure.fault));
      if (suspect[index] && alike && (likeliest == nullptr || known->precision() > likeliest->precision()))
        likeliest = known;
    }
  }
  return likeliest;
}

Catalog::Recognized Catalog::recognize(Worker& worker, const Case& content, const Failure& failure) {
  std::shared_lock lock(mutex_);
  Known* by_words = find_by_words(content, failure);
  if (!content.broken.empty()) return by_words == nullptr ? Recognized() : Recognized{by_words->id};
  lock.unlock();
  const Cutter cutter(content);
  std::vector<bool> kept(content.main.operations.size(), true);
  lock.lock();
  Known* known = find_matches(cutter, failure, kept);
  if (known == nullptr) return by_words == nullptr ? Recognized() : Recognized{by_words->id, true};
  if (by_words != nullptr) return credit(*known);
  lock.unlock();
  auto rest = failure_of_rest(worker, cutter, kept, failure.settings);
  lock.lock();
  return rest ? Recognized{.rest = std::move(rest)} : credit(*known);
}

bool Catalog::keep(const Case& content, ValueOf value_of, Random& random) {
  const std::shared_lock lock(mutex_);

  const auto index = static_cast<int>(content.main.operations.size()) - 1;
  Likeness likeness(content, content.main.operations.back(), value_of);
  // A hit goes to the most precise of the triggers that match, so that one decides here too.
  Known* likeliest = nullptr;
  for (Known* known : ending_in(content.main.operations.back().op)) {
    if (!likeness.fits(known->trigger.parts.back())) continue;
    const bool would_decide = likeliest == nullptr || known->chance_to_keep() < likeliest->chance_to_keep();
    if (would_decide &&
        (known->trigger.parts.size() == 1 || known->trigger.matches(content, index, value_of)))
      likeliest = known;
  }
  if (likeliest == nullptr) return true;
  if (!random.chance(likeliest->chance_to_keep())) return false;
  ++likeliest->let_through;
  return true;
}

size_t Catalog::version() const {
  const std::shared_lock lock(mutex_);
  return known_.size();
}

}  // namespace opsieve
