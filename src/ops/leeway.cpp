#include "ops/leeway.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bounds/narrowing.hpp"
#include "bounds/rounding.hpp"
#include "ops/merged_constants.hpp"
#include "ops/node.hpp"

namespace opsieve {
namespace {

constinit thread_local Leeway granted;

bool is_unsigned_as_int32(DType type) {
  return granted.unsigned_as_int32 && (type == DType::uint32 || type == DType::uint64);
}

bool is_held_as_int32(DType type) {
  return (granted.int64_as_int32 && type == DType::int64) || is_unsigned_as_int32(type);
}

bool fits_int32(Integer x) { return x.lo >= INT32_MIN && x.hi <= INT32_MAX; }

bool all_fit_int32(const Bounds& values) {
  for (int64_t i = 0; i < values.size(); ++i) {
    if (!fits_int32(values.integer(i))) return false;
  }
  return true;
}

/// Either neighbour in float32, or the value itself. Past the range, a conversion may overflow or saturate.
Real held_as_float32(Real x) {
  const auto lowest = [](double value) {
    if (std::isinf(value)) return value;
    return value < -FLT_MAX ? -kInf
                            : round_to_grid(std::min<double>(value, FLT_MAX), DType::float32, Rounding::down);
  };
  return {lowest(x.lo), -lowest(-x.hi), x.nan};
}

void allow_float_storage(Bounds& values) {
  const bool single = granted.float64_as_float32 && values.type == DType::float64;
  // The subnormals of the other types are normal numbers in the float32 that they are computed in.
  const bool flushes = values.type == DType::bfloat16
                           ? granted.flushed_subnormals || granted.flushed_bfloat16
                           : granted.flushed_subnormals && info(values.type).bits > 16;
  if (!single && !flushes) return;
  const double normal = precision_of(single ? DType::float32 : values.type).normal;
  for (int64_t i = 0; i < values.size(); ++i) {
    Real x = values.real(i);
    if (!x.has_numbers()) continue;
    if (single) x = held_as_float32(x);
    if (flushes && x.lo > 0 && x.lo < normal) x.lo = 0;
    if (flushes && x.hi < 0 && x.hi > -normal) x.hi = 0;
    values.set(i, x);
  }
}

bool may_hold_nan(const Bounds& values) {
  for (int64_t i = 0; is_float(values.type) && i < values.size(); ++i) {
    if (values.real(i).nan) return true;
  }
  return false;
}

/// By `least`, and by `share` of each element.
void widen(Bounds& values, double least, double share = 0) {
  values.signed_zeros = false;
  for (int64_t i = 0; i < values.size(); ++i) {
    const Real x = values.real(i);
    if (!x.has_numbers()) continue;
    const double error = least + (share * std::min<double>(x.magnitude(), FLT_MAX));
    values.set(i, Real{x.lo - error, x.hi + error, x.nan});
  }
}

/// Under flushing, an exponential loses the small part that it adds to a power of two. An operator that picks
/// by comparing sees all subnormals as equal, and may hand on any of them.
bool errs_by_a_subnormal(std::string_view op) {
  constexpr std::string_view kOperators[] = {"Exp",  "Sigmoid", "Softmax", "Clip",      "GlobalMaxPool",
                                             "Max",  "MaxPool", "Min",     "ReduceMax", "ReduceMin",
                                             "Relu", "TopK",    "Elu",     "LeakyRelu", "PRelu"};
  return std::ranges::contains(kOperators, op);
}

/// An exponential is s + (t * s) * p, and flushing t * s loses up to p times the smallest normal number. With
/// |t| <= ln(2) / 2, p = (e^t - 1) / t stays under 1.2.
double subnormal_error(std::string_view op, DType type) {
  const double normal = type == DType::float64 && !granted.float64_as_float32 ? DBL_MIN : FLT_MIN;
  return (op == "Exp" || op == "Sigmoid" || op == "Softmax" ? 1.2 : 1) * normal;
}

bool stashes_in_float64(const Node& node) {
  const auto found = std::ranges::find(node.attributes, "stash_type", &Attribute::name);
  const int64_t* type = found == node.attributes.end() ? nullptr : std::get_if<int64_t>(&found->value);
  return type != nullptr && *type == static_cast<int64_t>(DType::float64);
}

void open_all(Bounds& values) {
  for (int64_t i = 0; i < values.size(); ++i) values.set_any(i);
}

/// The sum inside a mean or a norm may overflow int32 though the result fits.
void allow_int32_sums(Node node, FunctionRef<std::vector<Bounds>(const Node&)> evaluate, Bounds& result) {
  const Bounds& wide = *node.inputs[0].bounds;
  Bounds narrow(DType::int32, wide.shape);
  for (int64_t i = 0; i < wide.size(); ++i) narrow.set(i, wide.integer(i));
  node.inputs[0].bounds = &narrow;
  const Bounds reduced = evaluate(node)[0];
  for (int64_t i = 0; i < result.size(); ++i) result.set(i, hull(result.integer(i), reduced.integer(i)));
}

bool all_ones(const Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes, name, &Attribute::name);
  return found == node.attributes.end() ||
         std::ranges::all_of(std::get<Ints>(found->value), [](int64_t value) { return value == 1; });
}

bool suits_winograd(const Node& node) {
  if (node.op->name != "Conv") return false;
  const Shape& w = node.inputs[1].bounds->shape;
  return w.size() == 4 && w[2] == 3 && w[3] == 3 && all_ones(node, "strides") && all_ones(node, "dilations");
}

/// Infinite for what may be NaN.
double size_of(Real x) { return x.nan ? kInf : x.magnitude(); }

/// The transforms mix all the pixels of a tile, so the error follows the largest pixel of each channel, and a
/// NaN or an infinity spreads.
void allow_winograd(const Bounds& x, const Bounds& w, Bounds& y) {
  // Along one axis of F(6x6, 3x3), the largest tile in use, the magnitudes of the three transforms multiply
  // up to 40. Together they take under 24 roundings.
  constexpr double kGrowth = 40 * 40;
  constexpr double kTransformRoundings = 24;
  if (y.size() == 0 || x.size() == 0) return;
  const WorkingIn scope(y.type);
  const int64_t pixels = x.shape[2] * x.shape[3];
  std::vector<double> largest(x.size() / pixels);
  for (int64_t i = 0; i < x.size(); ++i)
    largest[i / pixels] = std::max(largest[i / pixels], size_of(x.real(i)));

  const int64_t maps = w.shape[0];
  const int64_t depth = w.shape[1];
  const int64_t groups = x.shape[1] / depth;
  const int64_t places = y.shape[2] * y.shape[3];
  const double roundings = static_cast<double>(depth) + kTransformRoundings;
  for (int64_t plane = 0; plane < y.size() / places; ++plane) {
    const int64_t map = plane % maps;
    const int64_t first_channel = ((plane / maps * groups) + (map / (maps / groups))) * depth;
    double top = 0;
    double factors = 0;
    for (int64_t tap = 0; tap < depth * 9; ++tap) {
      const double pixel = largest[first_channel + (tap / 9)];
      const double weight = size_of(w.real((map * depth * 9) + tap));
      top += pixel * weight;
      factors += pixel + weight;
    }
    const bool in_range = kGrowth * (top + factors) <= working().max;
    const double error =
        kGrowth * roundings * ((top * working().epsilon / 2) + ((1 + factors) * working().subnormal));
    for (int64_t i = plane * places; i < (plane + 1) * places; ++i) {
      const Real value = y.real(i);
      y.set(i,
            in_range ? overflowing(working(), {value.lo - error, value.hi + error, value.nan}) : Real::any());
    }
  }
}

}  // namespace

LeewayScope::LeewayScope(Leeway leeway) : outer_(std::exchange(granted, leeway)) {}

LeewayScope::~LeewayScope() { granted = outer_; }

bool has_leeway() { return granted.any(); }

void allow_storage(Bounds& values) {
  if (is_float(values.type)) allow_float_storage(values);
  if (!is_held_as_int32(values.type)) return;
  // A conversion may wrap or saturate.
  for (int64_t i = 0; i < values.size(); ++i) {
    if (!fits_int32(values.integer(i))) values.set_any(i);
  }
}

void allow_dequantizing(const Graph& graph, const Operation& operation, const Operand& input, Bounds& reals) {
  if (!granted.one_quantized_step) return;
  const Quantization& own = *input.quantization;
  const double scale = std::ranges::max(own.scales);
  // q * scale - zero * scale rounds both terms, which then cancel. The first is no larger than the second and
  // the result together.
  double error = 0;
  for (const int64_t zero : own.zero_points)
    error = std::max(error, 2 * FLT_EPSILON * scale * std::abs(static_cast<double>(zero)));
  // A comparison brings its two sides to one scale.
  const bool compares =
      operation.op == "Equal" || operation.op.starts_with("Less") || operation.op.starts_with("Greater");
  if (compares) {
    const bool alike =
        graph.operands[operation.inputs[0]].quantization == graph.operands[operation.inputs[1]].quantization;
    error = alike ? 0 : scale / 2;
  }
  if (error > 0) widen(reals, error, compares ? 0 : FLT_EPSILON);
}

void allow_requantizing(const Graph& graph, const Operation& operation, const Operand& result,
                        Bounds& stored) {
  if (!granted.one_quantized_step) return;
  const auto is_stored_alike = [&](OperandId id) {
    const Operand& input = graph.operands[id];
    return input.quantization ? input.type == result.type && input.quantization == result.quantization
                              : !is_float(input.type);
  };
  const bool moves =
      operation.op == "Concat" || operation.op == "Where" ||
      (find_operator(operation.op)->quantized == Quantized::like_input && operation.op != "Resize");
  if (moves && std::ranges::all_of(operation.inputs, is_stored_alike)) return;
  for (int64_t i = 0; i < stored.size(); ++i) {
    const Integer x = stored.integer(i);
    stored.set(i, Integer{std::max(x.lo - 1, lowest_integer(stored.type)),
                          std::min(x.hi + 1, highest_integer(stored.type))});
  }
}

std::vector<Bounds> evaluate_with_leeway(const Graph& graph, Node node,
                                         FunctionRef<std::vector<Bounds>(const Node&)> evaluate) {
  std::vector<Bounds> stored;
  stored.reserve(node.inputs.size());  // so that they stay where they are
  bool uses_float64 = stashes_in_float64(node);
  bool may_turn_negative = false;
  bool flushes = granted.flushed_subnormals;
  bool undefined = false;
  for (Argument& input : node.inputs) {
    if (input.bounds == nullptr) continue;
    Bounds& values = stored.emplace_back(*input.bounds);
    if (granted.merged_constants) allow_merged_zero_point(graph.operands[input.id], values);
    allow_storage(values);
    input.bounds = &values;
    uses_float64 |= values.type == DType::float64;
    flushes |= granted.flushed_bfloat16 && values.type == DType::bfloat16;
    undefined |= granted.undefined_on_nan && may_hold_nan(values);
    may_turn_negative |= is_unsigned_as_int32(values.type) && !all_fit_int32(values);
  }
  const NarrowingScope scope({flushes, granted.float64_as_float32 && uses_float64});
  std::vector<Bounds> results;
  try {
    results = evaluate(node);
  } catch (const Invalid& error) {
    throw Unsupported(fmt::format("with the values that the target holds, {}", error.what()));
  }
  if (node.op->name.starts_with("Reduce") && is_held_as_int32(results[0].type))
    allow_int32_sums(node, evaluate, results[0]);
  const bool wide_floats = results[0].type == DType::float32 || results[0].type == DType::float64;
  if (granted.flushed_subnormals && wide_floats && errs_by_a_subnormal(node.op->name))
    widen(results[0], subnormal_error(node.op->name, results[0].type));
  if (granted.merged_constants) allow_merged_constants(graph, node, results[0]);
  if (granted.winograd && suits_winograd(node))
    allow_winograd(*node.inputs[0].bounds, *node.inputs[1].bounds, results[0]);
  for (Bounds& result : results) {
    // No interval of an unsigned type says that it may be negative.
    if ((may_turn_negative || undefined) && result.type != DType::none && node.op->name != "Shape" &&
        node.op->name != "Size")
      open_all(result);
    allow_storage(result);
  }
  return results;
}

}  // namespace opsieve
