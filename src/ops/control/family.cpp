// If, Loop and Scan. These only check and evaluate: generate/control_flow.cpp makes their subgraphs.
#include <algorithm>

#include "base/error.hpp"
#include "bounds/elementwise.hpp"
#include "bounds/movement.hpp"
#include "ops/declaration.hpp"

namespace opsieve {
namespace {

constexpr int64_t kMostIterations = 100'000;

using Tensors = std::vector<Bounds>;

Tensors inputs_between(Signature& s, int first, int end) {
  Tensors values;
  for (int i = first; i < end; ++i) values.push_back(*s.input(i));
  return values;
}

void give_results(Signature& s, Tensors results) {
  s.require("number of outputs", s.output_count({}) == std::ssize(results));
  for (int i = 0; i < std::ssize(results); ++i) s.result(std::move(results[i]), i);
}

Integer truth_of(Signature& s, const Bounds& condition) {
  s.require("a condition is one bool", condition.type == DType::boolean && condition.size() == 1);
  return condition.integer(0);
}

/// The tensors of each iteration along a new axis.
Bounds stack(Signature& s, Tensors steps, int64_t axis) {
  s.assume("an iteration to give a scan output its shape", !steps.empty());
  const Shape shape = steps[0].shape;
  const auto rank = std::ssize(shape) + 1;
  s.require("range of scan_output_axes", axis >= -rank && axis < rank);
  axis += axis < 0 ? rank : 0;
  Shape one = shape;
  one.push_back(1);
  std::rotate(one.begin() + axis, one.end() - 1, one.end());
  std::vector<const Bounds*> parts;
  for (Bounds& step : steps) {
    s.require("a scan output keeps its shape", step.shape == shape && step.type == steps[0].type);
    step.shape = one;
    parts.push_back(&step);
  }
  return concat(parts, static_cast<int>(axis));
}

/// Counts the iterations of a Loop or Scan together with those of all inside it, since theirs multiply.
class IterationCount {
 public:
  IterationCount() {
    if (depth_++ == 0) count_ = 0;
  }
  IterationCount(const IterationCount&) = delete;
  ~IterationCount() { --depth_; }

  void add() const {
    if (++count_ > kMostIterations)
      throw Unsupported("a Loop or Scan, with those inside it, is over the limit of 100,000 iterations");
  }

 private:
  static inline thread_local int depth_ = 0;
  static inline thread_local int64_t count_ = 0;
};

/// What the iterations carry on and what they have given out.
struct Iterations {
  Iterations(Signature& s, Tensors initial) : carried(std::move(initial)) {
    s.require("number of outputs", s.output_count({}) >= std::ssize(carried));
    scanned.resize(s.output_count({}) - carried.size());
  }

  void take(Signature& s, std::span<Bounds> outputs) {
    count.add();
    s.require("number of the body's outputs", outputs.size() == carried.size() + scanned.size());
    for (size_t i = 0; i < carried.size(); ++i) {
      s.require("a carried value keeps its type", outputs[i].type == carried[i].type);
      carried[i] = std::move(outputs[i]);
    }
    for (size_t i = 0; i < scanned.size(); ++i)
      scanned_elements += scanned[i].emplace_back(std::move(outputs[carried.size() + i])).size();
    if (scanned_elements > kMaxJudgedElements)
      throw Unsupported("scan outputs are over the limit of 2^27 elements");
  }

  Tensors carried;
  std::vector<Tensors> scanned;
  int64_t scanned_elements = 0;
  IterationCount count;
};

void if_op(Signature& s) {
  const Integer condition = truth_of(s, *s.input("cond"));
  Tensors results = s.run_body(condition.hi == 1 ? "then_branch" : "else_branch", {});
  if (!condition.is_point()) {
    const Tensors others = s.run_body("else_branch", {});
    s.require("both branches have the same outputs",
              std::ranges::equal(results, others, {}, &Bounds::type, &Bounds::type));
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].shape != others[i].shape)
        throw Unsupported("a shape hangs on a condition that may go either way");
      results[i] = hull(results[i], others[i]);
    }
  }
  give_results(s, std::move(results));
}

void loop(Signature& s) {
  const int64_t trips = *s.integer("M", {}, INT64_MAX);
  Bounds condition = s.has("cond") ? *s.input("cond") : Bounds::of_integers(DType::boolean, {}, {1});
  Iterations iterations(s, inputs_between(s, 2, s.input_count({})));
  const auto run_body = [&](int64_t i) {
    Tensors inputs = {Bounds::of_integers(DType::int64, {}, {i}), condition};
    inputs.append_range(iterations.carried);
    return s.run_body("body", std::move(inputs));
  };
  int64_t i = 0;
  for (; i < trips; ++i) {
    // Without the input, the specification has the body's condition ignored.
    const Integer goes_on = s.has("cond") ? truth_of(s, condition) : Integer(1);
    if (!goes_on.is_point()) throw Unsupported("a Loop's condition may go either way");
    if (goes_on.lo == 0) break;
    Tensors outputs = run_body(i);
    s.require("number of the body's outputs", !outputs.empty());
    condition = std::move(outputs[0]);
    iterations.take(s, std::span(outputs).subspan(1));
  }
  if (i == 0) {
    try {
      run_body(0);
    } catch (const Invalid& error) {
      throw Unsupported(std::string("a Loop's body never runs, and could not: ") + error.what());
    }
  }
  for (Tensors& steps : iterations.scanned) iterations.carried.push_back(stack(s, std::move(steps), 0));
  give_results(s, std::move(iterations.carried));
}

/// An attribute with an entry per scan input or output, all 0 by default.
Ints one_each(Signature& s, const char* name, size_t count) {
  const Ints values = s.has(name) ? s.integers(name, {}, {}).values() : Ints(count);
  s.require("an axis and a direction for each scanned tensor", values.size() == count);
  return values;
}

void scan(Signature& s) {
  const int count = s.input_count({});
  const int64_t scanned = *s.integer("num_scan_inputs", {});
  s.require("range of num_scan_inputs", scanned >= 1 && scanned <= count);
  const int states = count - static_cast<int>(scanned);
  Iterations iterations(s, inputs_between(s, 0, states));
  const Tensors sequences = inputs_between(s, states, count);
  Ints axes = one_each(s, "scan_input_axes", scanned);
  const Ints backwards = one_each(s, "scan_input_directions", scanned);
  for (int64_t k = 0; k < scanned; ++k) {
    const int rank = sequences[k].rank();
    s.require("range of scan_input_axes", axes[k] >= -rank && axes[k] < rank);
    axes[k] += axes[k] < 0 ? rank : 0;
    s.require("sequences have one length", sequences[k].shape[axes[k]] == sequences[0].shape[axes[0]]);
  }
  const int64_t length = sequences[0].shape[axes[0]];
  s.assume("a sequence that is not empty", length > 0);
  for (int64_t i = 0; i < length; ++i) {
    Tensors inputs = iterations.carried;
    for (int64_t k = 0; k < scanned; ++k) {
      const int64_t at = backwards[k] == 0 ? i : length - 1 - i;
      Bounds& element = inputs.emplace_back(slice(sequences[k], static_cast<int>(axes[k]), at, at + 1));
      element.shape.erase(element.shape.begin() + axes[k]);
    }
    Tensors outputs = s.run_body("body", std::move(inputs));
    for (int k = 0; k < std::min<int64_t>(states, std::ssize(outputs)); ++k) {
      s.require("a state keeps its shape", outputs[k].shape == iterations.carried[k].shape);
    }
    iterations.take(s, outputs);
  }
  const Ints output_axes = one_each(s, "scan_output_axes", iterations.scanned.size());
  const Ints prepended = one_each(s, "scan_output_directions", iterations.scanned.size());
  for (size_t k = 0; k < output_axes.size(); ++k) {
    if (prepended[k] != 0) std::ranges::reverse(iterations.scanned[k]);
    iterations.carried.push_back(stack(s, std::move(iterations.scanned[k]), output_axes[k]));
  }
  give_results(s, std::move(iterations.carried));
}

}  // namespace

void add_control_ops(Declarations& all) {
  // A body need not read all that it is given.
  all.push_back({.name = "If", .declare = if_op, .hides_errors = true});
  all.push_back({.name = "Loop", .declare = loop, .hides_errors = true});
  all.push_back({.name = "Scan", .declare = scan, .hides_errors = true});
}

}  // namespace opsieve
