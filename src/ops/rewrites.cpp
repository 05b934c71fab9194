#include "ops/rewrites.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "bounds/elementwise.hpp"
#include "bounds/rounding.hpp"
#include "bounds/tensor_functions.hpp"
#include "ops/node.hpp"

namespace opsieve {
namespace {

const Operation* producer_of(const Graph& graph, const Operation& reader, OperandId id) {
  if (!graph.operands[id].is_computed()) return nullptr;
  std::span<const Operation> candidates = graph.operations;
  // The reader may be a copy, or belong to one of the graph.
  if (!std::less()(&reader, candidates.data()) && std::less()(&reader, std::to_address(candidates.end())))
    candidates = {candidates.data(), &reader};
  for (const Operation& earlier : candidates | std::views::reverse) {
    if (std::ranges::contains(earlier.outputs, id)) return &earlier;
  }
  return nullptr;
}

bool is_plain_constant(const Operand& operand) {
  return operand.lifetime == Lifetime::constant && is_float(operand.type) && !operand.quantization;
}

double largest_magnitude(const Operand& constant) {
  const Bounds values(values_of(constant));
  double largest = 0;
  for (int64_t i = 0; i < values.size(); ++i) largest = std::max(largest, values.real(i).magnitude());
  return largest;
}

/// How much larger and how much smaller the products are without the scalar factors of their operands.
struct Unscaled {
  double larger = 1;
  double smaller = 1;
};

void add_factors(const Graph& graph, const Operation& reader, OperandId id, Unscaled& unscaled) {
  const auto is_scalar = [&](OperandId input) {
    return is_plain_constant(graph.operands[input]) && element_count(graph.operands[input].shape) == 1;
  };
  for (const Operation* node = producer_of(graph, reader, id); node != nullptr;
       node = producer_of(graph, *node, id)) {
    id = node->inputs.empty() ? id : node->inputs[0];
    if (node->op == "Transpose" || node->op == "Identity") continue;
    if (node->op != "Mul" && node->op != "Div") return;
    OperandId scalar = node->inputs[1];
    if (node->op == "Mul" && !is_scalar(scalar)) std::swap(id, scalar);
    if (!is_scalar(scalar)) return;
    const double size = largest_magnitude(graph.operands[scalar]);
    const double factor = node->op == "Mul" ? size : 1 / size;
    unscaled.larger *= std::max(1 / factor, 1.0);
    unscaled.smaller *= std::max(factor, 1.0);
  }
}

/// The width of the range that dequantized constant weights can span; 0 for any other operand.
double range_of_weights(const Graph& graph, const Operation& reader, OperandId id) {
  const auto steps = [](const Operand& stored) {
    const bool narrow = is_integer(stored.type) && info(stored.type).bits <= 8;
    return stored.lifetime == Lifetime::constant && narrow ? std::ldexp(1.0, info(stored.type).bits) : 0;
  };
  if (const Operand& operand = graph.operands[id]; operand.quantization) {
    double scale = 0;
    for (const double each : operand.quantization->scales) scale = std::max(scale, std::abs(each));
    return steps(operand) * scale;
  }
  const Operation* node = producer_of(graph, reader, id);
  if (node == nullptr || node->op != "DequantizeLinear") return 0;
  const Operand& scale = graph.operands[node->inputs[1]];
  return is_plain_constant(scale) ? steps(graph.operands[node->inputs[0]]) * largest_magnitude(scale) : 0;
}

}  // namespace

void allow_rewrites(int opset, const Graph& graph, const Operation& operation, const Bounds& a,
                    const Bounds& b, Bounds& result) {
  if ((operation.op != "MatMul" && operation.op != "Gemm") || !is_float(result.type)) return;
  const WorkingIn scope(result.type);
  const Precision& precision = working();
  const auto roundings = static_cast<double>(result.terms + 5);
  const auto product_of = [&](const Bounds& left, const Bounds& right) {
    return check_node({.op = find_operator(operation.op),
                       .opset = opset,
                       .inputs = {{operation.inputs[0], &left}, {operation.inputs[1], &right}},
                       .attributes = operation.attributes,
                       .outputs = {true}})[0];
  };
  const auto widen = [&](int64_t i, double error) {
    const Real value = result.real(i);
    if (value.has_numbers() && error > 0 && error < kInf)
      result.set(i, overflowing(precision, {value.lo - error, value.hi + error, value.nan}));
  };

  // (x * f) @ w may become (x @ w) * f, which overflows and underflows elsewhere.
  Unscaled unscaled;
  add_factors(graph, operation, operation.inputs[0], unscaled);
  add_factors(graph, operation, operation.inputs[1], unscaled);
  const bool factor_leaves_range = unscaled.larger * precision.normal > 1 || unscaled.smaller > precision.max;
  if (unscaled.larger > 1 || unscaled.smaller > 1) {
    const Bounds sizes = product_of(abs(a), abs(b));
    for (int64_t i = 0; i < result.size(); ++i) {
      const Real size = abs(sizes.real(i));
      widen(i, roundings * precision.subnormal * unscaled.smaller);
      if (factor_leaves_range || (size.lo < kInf && size.hi * unscaled.larger > precision.max))
        result.set_any(i);
    }
  }

  // x @ ((q - zero) * s) may become x @ (q * s) - sum(x) * zero * s, whose terms cancel. With a quantized x
  // those sums are of integers, and exact.
  if (graph.operands[operation.inputs[0]].quantization) return;
  if (const double range = range_of_weights(graph, operation, operation.inputs[1]); range > 0) {
    const Bounds sizes = product_of(abs(a), Bounds::filled(b.type, b.shape, Real(1)));
    for (int64_t i = 0; i < result.size(); ++i)
      widen(i, roundings * (FLT_EPSILON / 2) * range * sizes.real(i).magnitude());
  }
}

}  // namespace opsieve
