#include "ops/merged_constants.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/folding.hpp"
#include "bounds/movement.hpp"
#include "bounds/rounding.hpp"

namespace opsieve {
namespace {

/// A constant, or what an optimizer can fold into one.
bool is_constant(const Graph& graph, OperandId id) {
  if (!graph.operands[id].is_computed()) return graph.operands[id].lifetime != Lifetime::input;
  std::vector<bool> varies(graph.operands.size());
  for (const OperandId input : graph.inputs) varies[input] = true;
  for (const Operation& operation : graph.operations) {
    bool reads = false;
    operation.for_each_use([&](OperandId used) { reads = reads || varies[used]; });
    for (const OperandId output : operation.outputs) varies[output] = reads;
  }
  return !varies[id];
}

void widen(Bounds& values, int64_t i, double other_term) {
  const Real x = values.real(i);
  const double error = 2 * working().epsilon * (x.magnitude() + (2 * other_term));
  if (x.has_numbers() && error < kInf)
    values.set(i, overflowing(working(), {x.lo - error, x.hi + error, x.nan}));
}

/// Quantizing and dequantizing may become one step that counts from an end of the stored type's range.
bool has_range(DType stored) { return is_integer(stored) && info(stored).bits <= 16; }

void allow_in_dequantization(Node node, Bounds& result) {
  const Bounds& stored = *node.inputs[0].bounds;
  if (!has_range(stored.type)) return;
  const Bounds all = Bounds::filled_with_integer(stored.type, stored.shape, Integer::any());
  node.inputs[0].bounds = &all;
  const Bounds ranges = check_node(node)[0];
  // A range of 16 bits overflows in float16, so it is also counted in steps.
  const Bounds ones = Bounds::filled_with_integer(stored.type, stored.shape, 1);
  node.inputs[0].bounds = &ones;
  node.inputs.resize(2);
  const Bounds steps = check_node(node)[0];
  for (int64_t i = 0; i < result.size(); ++i) {
    const double all_steps = std::ldexp(steps.real(i).magnitude(), info(stored.type).bits);
    widen(result, i, std::min(ranges.real(i).magnitude(), all_steps));
  }
}

}  // namespace

void allow_merged_constants(const Graph& graph, const Node& node, Bounds& result) {
  if (!is_float(result.type)) return;
  const WorkingIn scope(result.type);
  const std::string_view op = node.op->name;
  if (op == "DequantizeLinear") allow_in_dequantization(node, result);
  const bool scales = op == "Mul" || op == "Div";
  if (!scales && op != "Add" && op != "Sub") return;
  for (const Argument& input : node.inputs) {
    if (!is_constant(graph, input.id)) continue;
    const Bounds constant = broadcast_to(*input.bounds, result.shape);
    for (int64_t i = 0; i < result.size(); ++i) {
      const double size = constant.real(i).magnitude();
      if (scales && constant.real(i).has_numbers() && may_ruin_weights(size)) {
        result.set_any(i);
      } else {
        widen(result, i, scales ? 0 : size);
      }
    }
    return;
  }
}

void allow_merged_zero_point(const Operand& operand, Bounds& values) {
  if (!operand.quantization || !has_range(operand.type)) return;
  double scale = 0;
  for (const double each : operand.quantization->scales) scale = std::max(scale, std::abs(each));
  const WorkingIn scope(values.type);
  for (int64_t i = 0; i < values.size(); ++i) widen(values, i, std::ldexp(scale, info(operand.type).bits));
}

}  // namespace opsieve
