#include "triage/shrinker.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "bounds/element_limit.hpp"
#include "graph/large.hpp"
#include "graph/malformed.hpp"
#include "graph/validate.hpp"
#include "triage/cut.hpp"
#include "triage/layouts.hpp"
#include "triage/leaves.hpp"
#include "triage/order.hpp"
#include "triage/symptom.hpp"

namespace opsieve {
namespace {

constexpr int kMostTries = 8;
// A step that hangs costs a whole timeout, so steps get a short one: a share of the user's where the failure
// is a hang, and else a multiple of the time that the larger case took.
constexpr double kPatienceWithHangs = 0.025;
constexpr double kPatienceFactor = 20;
constexpr double kLeastPatience = 0.2;
constexpr double kLeastPatienceWithHangs = 0.03;
constexpr size_t kMostNearMisses = 400;

/// A name that an edit has given two sizes would make the model invalid.
void loosen_dim_names(Graph& graph) {
  std::map<std::string, int64_t> sizes;
  for (Operand& operand : graph.operands) {
    for (size_t axis = 0; axis < std::min(operand.dim_names.size(), operand.shape.size()); ++axis) {
      std::string& name = operand.dim_names[axis];
      if (name.empty()) continue;
      const int64_t size = operand.shape[axis];
      if (operand.is_computed() || sizes.try_emplace(name, size).first->second != size) name = "?";
    }
  }
}

/// What the reference says against a case that is invalid on purpose.
std::string objection_to(Case content) {
  content.broken.clear();
  try {
    expect(content);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return {};
}

uint64_t fingerprint(const Job& job) {
  constexpr std::hash<std::string> kHash;
  uint64_t hash = hash_combine(kHash(job.model), (job.settings.configuration * 1024) + job.settings.threads);
  for (const std::string& pass : job.settings.disabled_passes) hash = hash_combine(hash, kHash(pass));
  for (const auto& inputs : job.runs) {
    for (const Tensor& input : inputs) {
      hash = hash_combine(hash, kHash(input.bytes));
      for (const int64_t size : input.shape) hash = hash_combine(hash, size);
    }
  }
  return hash;
}

/// In elements. It leaves room for the matrices into which a reference unfolds its windows.
int64_t room_for_steps_from(const Case& content) {
  constexpr int64_t kUnfolding = 1024;
  int64_t largest = 1024;
  const auto look_at = [&](const Graph& graph) {
    for (const Operand& operand : graph.operands) largest = std::max(largest, element_count(operand.shape));
  };
  look_at(content.main);
  std::ranges::for_each(content.referenced, look_at);
  return largest * kUnfolding;
}

bool same_operators(const Case& a, const Case& b) {
  return std::ranges::equal(a.main.operations, b.main.operations, {}, &Operation::op, &Operation::op);
}

/// A miss by less than the width of the bounds looks like rounding, and would hide a plain one.
bool is_less_plain(const Failure& next, const Failure& best) {
  return next.fault == Fault::wrong_value && next.mismatch.distance < 1 && best.mismatch.distance >= 1;
}

}  // namespace

Shrinker::Shrinker(Worker& worker, Case content, Failure failure, double seconds)
    : worker_(worker),
      best_(std::move(content)),
      failure_(std::move(failure)),
      seconds_(seconds),
      patience_(worker.spec().timeout_seconds) {
  if (failure_.fault == Fault::hang)
    patience_ = std::min(patience_, std::max(patience_ * kPatienceWithHangs, kLeastPatience));
  if (!best_.broken.empty()) objection_ = objection_to(best_);
}

bool Shrinker::failing_is_slow() const {
  return failure_.fault == Fault::hang || failure_.fault == Fault::memory ||
         failure_.fault == Fault::timed_out;
}

std::optional<Trial> Shrinker::prepare(Case candidate, const Settings& settings) const {
  if (clock_.seconds() > seconds_) throw OutOfTime();
  if (const auto* interrupt = worker_.spec().interrupt; interrupt != nullptr && *interrupt) throw OutOfTime();
  try {
    if (candidate.main.outputs.empty()) return {};
    const ElementLimit limit(room_for_steps_from(best_));
    // Kernels are written to the newest opset, and may misread an older spelling.
    if (worker_.info().format == ModelFormat::calls && candidate.opset < best_.opset) return {};
    prune_around_bodies(candidate);
    loosen_dim_names(candidate.main);
    Expected expected;
    fit_layouts(candidate, worker_.info().kernels, [&] {
      validate(candidate);
      expected = expect(candidate);
    });
    const bool invalid = !candidate.broken.empty() && malformation_of(candidate).empty();
    if (invalid && (objection_.empty() || objection_to(candidate) != objection_)) return {};
    const auto is_quantized = [](const Operand& operand) { return operand.quantization.has_value(); };
    if (std::ranges::any_of(candidate.main.operands, is_quantized))
      validate(candidate);  // with the new shapes
    return make_trial(std::move(candidate), std::move(expected), worker_.info().format, settings);
  } catch (const Invalid&) {
    return {};
  } catch (const Unsupported&) {
    return {};
  }
}

Verdict Shrinker::execute(const Trial& trial) {
  const double timeout = worker_.spec().timeout_seconds;
  const auto restore = [&](Worker* worker) { worker->set_timeout(timeout); };
  const std::unique_ptr<Worker, decltype(restore)> hurried(&worker_, restore);
  hurried->set_timeout(patience_);
  Verdict verdict = run_trial(worker_, trial);
  // Steps that end show how little a healthy model takes.
  if (failure_.fault == Fault::hang && verdict.status == Status::ok) {
    const double enough =
        std::max({verdict.target_seconds * kPatienceFactor, patience_ / 2, kLeastPatienceWithHangs});
    patience_ = std::min(timeout, enough);
  }
  return verdict;
}

Shrinker::Answer Shrinker::run(const Trial& trial, Failure& seen) {
  const uint64_t key = fingerprint(trial.job);
  if (passed_.contains(key)) return Answer::passes;
  if (useless_.contains(key)) return Answer::none;
  int tries = tries_;
  bool fresh = false;
  for (int i = 0; i < tries; ++i) {
    Verdict verdict = execute(trial);
    if (verdict.kind == Verdict::pass || verdict.kind == Verdict::accepted) continue;
    const bool other_node = trial.content.main.operations.size() < best_.main.operations.size();
    if (verdict.kind == Verdict::failed && fails_alike(failure_, verdict.failure, other_node) &&
        !is_less_plain(verdict.failure, failure_)) {
      // The allocator may have met damage that an earlier step left. A crash brings a new process, in which
      // this case must crash again.
      const bool suspect = tries_ > 1 || verdict.failure.crash.cause == "SIGABRT";
      if (failure_.fault == Fault::crash && suspect && !std::exchange(fresh, true)) {
        tries = i + 1 + kMostTries;
        continue;
      }
      seen = std::move(verdict.failure);
      return Answer::fails;
    }
    useless_.insert(key);
    return Answer::none;
  }
  passed_.insert(key);
  return Answer::passes;
}

Shrinker::Answer Shrinker::try_simpler(Case candidate) {
  std::optional<Trial> trial = prepare(std::move(candidate), failure_.settings);
  if (!trial || !is_simpler(trial->content, best_)) return Answer::none;
  Failure seen;
  const Answer answer = run(*trial, seen);
  if (answer == Answer::fails) {
    take(std::move(trial->content), std::move(seen));
  } else if (answer == Answer::passes && near_misses_.size() < kMostNearMisses &&
             same_operators(trial->content, best_)) {
    near_misses_.push_back(std::move(trial->content));
  }
  return answer;
}

void Shrinker::take(Case content, Failure failure) {
  if (!fails_alike(failure_, failure, false)) useless_.clear();
  best_ = std::move(content);
  failure_ = std::move(failure);
  near_misses_.clear();
  ++steps_;
}

bool Shrinker::attempt_as_root(Case candidate, Fault also) {
  std::optional<Trial> trial = prepare(std::move(candidate), failure_.settings);
  if (!trial || !is_simpler(trial->content, best_)) return false;
  Verdict verdict = execute(*trial);
  const Fault fault = verdict.failure.fault;
  if (verdict.kind != Verdict::failed ||
      (fault != Fault::wrong_shape && fault != Fault::wrong_type && fault != also))
    return false;
  take(std::move(trial->content), std::move(verdict.failure));
  return true;
}

bool Shrinker::attempt(Case candidate) { return try_simpler(std::move(candidate)) == Answer::fails; }

/// First with its ordinary values renewed, then with values drawn from all that best() holds.
std::vector<Case> Shrinker::with_other_values(const Case& candidate) const {
  if (failure_.fault != Fault::wrong_value || is_large(candidate)) return {};
  std::vector<Case> others(2, candidate);
  const std::vector<Number> palette = palette_of(best_);
  Random random(palette.size());
  uint64_t position = 0;
  for (const Leaf& leaf : leaves_of(candidate)) {
    if (leaf.indices || palette.empty()) continue;
    edit_leaf(others[0], leaf.id, [&](Array& array) {
      for (Number& value : array.values) {
        if ((kinds_of(value, array.type) & ~unsigned{kNegative}) == 0)
          value = std::copysign(ordinary(array.type, position++), value);
      }
    });
    edit_leaf(others[1], leaf.id, [&](Array& array) {
      for (Number& value : array.values) value = random.pick(palette);
    });
  }
  return others;
}

bool Shrinker::attempt_with_any_values(const Case& candidate) {
  const Answer answer = try_simpler(candidate);
  if (answer != Answer::passes) return answer == Answer::fails;
  const size_t misses = near_misses_.size();
  for (Case& other : with_other_values(candidate)) {
    if (attempt(std::move(other))) return true;
  }
  near_misses_.resize(misses);
  return false;
}

bool Shrinker::attempt(const Settings& settings) {
  Case same = best_;
  Failure seen;
  if (settings == failure_.settings || ask(same, settings, &seen) != Answer::fails) return false;
  take(std::move(same), std::move(seen));
  return true;
}

Shrinker::Answer Shrinker::ask(Case& candidate, const Settings& settings, Failure* seen) {
  std::optional<Trial> trial = prepare(candidate, settings);
  if (!trial) return Answer::none;
  Failure unused;
  const Answer answer = run(*trial, seen != nullptr ? *seen : unused);
  candidate = std::move(trial->content);
  return answer;
}

Shrinker::Answer Shrinker::ask_with_any_values(Case& candidate) {
  const Answer answer = ask(candidate, failure_.settings);
  if (answer != Answer::passes) return answer;
  for (Case& other : with_other_values(candidate)) {
    if (ask(other, failure_.settings) == Answer::fails) return Answer::fails;
  }
  return answer;
}

double Shrinker::measure_rate(int enough, int most) {
  const Trial trial = make_trial(best_, worker_.info().format, failure_.settings);
  best_ = trial.content;
  int failed = 0;
  int tried = 0;
  // One pass is enough to call for all the tries.
  for (; tried < most && (failed < enough || failed < tried); ++tried) {
    if (tried > 0 && clock_.seconds() > seconds_) break;
    const Stopwatch took;
    const Verdict verdict = execute(trial);
    if (!failing_is_slow())
      patience_ = std::min(patience_, std::max(took.seconds() * kPatienceFactor, kLeastPatience));
    if (verdict.kind == Verdict::failed && fails_alike(failure_, verdict.failure, true)) ++failed;
  }
  if (failed > 0 && failed < tried) {
    tries_ = std::min(kMostTries, (3 * tried / failed) + 1);
    passed_.clear();
  }
  return static_cast<double>(failed) / tried;
}

}  // namespace opsieve
