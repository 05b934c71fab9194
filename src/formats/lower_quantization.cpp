#include "formats/lower_quantization.hpp"

#include <algorithm>

#include "base/require.hpp"

namespace opsieve {
namespace {

bool has_quantization(const Graph& graph) {
  return std::ranges::any_of(graph.operands,
                             [](const Operand& operand) { return operand.quantization.has_value(); });
}

class Lowering {
 public:
  Lowering(const Case& content, const Graph& source, Graph& lowered)
      : content_(content), source_(source), graph_(lowered), made_(source.operands.size()) {}

  void run() {
    graph_.operations.clear();
    for (Operand& operand : graph_.operands) operand.quantization.reset();
    for (const Operation& operation : source_.operations) {
      if (!content_.integer_kernels || !try_integer_kernel(operation)) wrap(operation);
    }
  }

 private:
  struct Made {
    OperandId scale = -1;
    OperandId zero_point = -1;
    OperandId real = -1;
  };

  const std::optional<Quantization>& quantization(OperandId id) const {
    return source_.operands[id].quantization;
  }
  Shape parameter_shape(OperandId id) const {
    // Only with a type has the operand a shape, and scales that are known to fit it.
    require(source_.operands[id].type != DType::none, "operand {} is quantized, so it needs a type", id);
    return quantization(id)->parameter_shape(source_.operands[id].shape);
  }

  OperandId constant(const Tensor& tensor) {
    return graph_.add({tensor.type, tensor.shape, Lifetime::constant, literal(tensor)});
  }
  OperandId temporary(DType type, OperandId like) {
    return graph_.add(
        {.type = type,
         .shape = source_.operands[like].shape,
         .dim_names = source_.operands[like].is_computed() ? source_.operands[like].dim_names : Strings()});
  }

  OperandId scale(OperandId id) {
    const Floats& scales = quantization(id)->scales;
    if (made_[id].scale < 0) {
      made_[id].scale = constant(Tensor::from_reals(DType::float32, parameter_shape(id),
                                                    std::vector<double>(scales.begin(), scales.end())));
    }
    return made_[id].scale;
  }

  OperandId zero_point(OperandId id) {
    if (made_[id].zero_point < 0) {
      Ints zeros = quantization(id)->zero_points;
      zeros.resize(quantization(id)->scales.size());
      made_[id].zero_point =
          constant(Tensor::from_integers(source_.operands[id].type, parameter_shape(id), zeros));
    }
    return made_[id].zero_point;
  }

  void convert(const char* op, OperandId from, OperandId to, OperandId quantized) {
    const Quantization& rule = *quantization(quantized);
    const DType storage = source_.operands[quantized].type;
    Operation operation{op, {from, scale(quantized)}, {to}};
    // QuantizeLinear learns its type from the zero point, unless that is uint8 or it can be told.
    const bool needs_type = to == quantized && storage != DType::uint8;
    if (!rule.zero_points.empty() || (needs_type && content_.opset < kWideQuantizationOpset)) {
      operation.inputs.push_back(zero_point(quantized));
    } else if (needs_type) {
      operation.attributes.push_back({"output_dtype", static_cast<int64_t>(storage)});
    }
    if (rule.axis) operation.attributes.push_back({"axis", int64_t{*rule.axis}});
    if (rule.block_size > 0) operation.attributes.push_back({"block_size", rule.block_size});
    graph_.operations.push_back(std::move(operation));
  }

  /// Appends the operation, and a QuantizeLinear for each of its quantized outputs.
  void append_quantizing(Operation operation) {
    const std::vector<OperandId> stored = operation.outputs;
    for (OperandId& id : operation.outputs) id = quantization(id) ? temporary(DType::float32, id) : id;
    graph_.operations.push_back(operation);
    for (size_t i = 0; i < stored.size(); ++i) {
      if (quantization(stored[i])) convert("QuantizeLinear", operation.outputs[i], stored[i], stored[i]);
    }
  }

  void wrap(Operation operation) {
    for (OperandId& id : operation.inputs) {
      if (!quantization(id)) continue;
      if (made_[id].real < 0) {
        made_[id].real = temporary(DType::float32, id);
        convert("DequantizeLinear", id, made_[id].real, id);
      }
      id = made_[id].real;
    }
    append_quantizing(std::move(operation));
  }

  bool is_bytes(OperandId id, std::optional<int> axis = {}) const {
    const DType type = source_.operands[id].type;
    return quantization(id) && (type == DType::int8 || type == DType::uint8) &&
           quantization(id)->block_size == 0 && (!quantization(id)->axis || quantization(id)->axis == axis);
  }

  /// Whether the bias is in units of the integer products.
  bool is_integer_bias(OperandId bias, OperandId x, OperandId w) const {
    const auto in_product_units = [&](float own, float weight) {
      return own == weight * quantization(x)->scales[0];
    };
    return quantization(bias) && source_.operands[bias].type == DType::int32 &&
           std::ranges::all_of(quantization(bias)->zero_points, [](int64_t zero) { return zero == 0; }) &&
           std::ranges::equal(quantization(bias)->scales, quantization(w)->scales, in_product_units);
  }

  bool try_integer_kernel(const Operation& operation) {
    const bool conv = operation.op == "Conv";
    if ((!conv && operation.op != "MatMul") || operation.inputs.size() < 2 || operation.outputs.size() != 1)
      return false;
    const OperandId x = operation.inputs[0];
    const OperandId w = operation.inputs[1];
    const OperandId y = operation.outputs[0];
    const bool biased =
        operation.inputs.size() > 2 && source_.operands[operation.inputs[2]].lifetime != Lifetime::omitted;
    if (!is_bytes(x) || !is_bytes(w, conv ? std::optional(0) : std::nullopt)) return false;
    if (is_bytes(y) && (!biased || is_integer_bias(operation.inputs[2], x, w))) {
      Operation fused{"QLinear" + operation.op,
                      {x, scale(x), zero_point(x), w, scale(w), zero_point(w), scale(y), zero_point(y)},
                      {y},
                      operation.attributes};
      if (biased) fused.inputs.push_back(operation.inputs[2]);
      graph_.operations.push_back(std::move(fused));
      return true;
    }
    if (biased || quantization(w)->axis) return false;
    const OperandId sums = temporary(DType::int32, y);
    const OperandId reals = temporary(DType::float32, y);
    const double unit = quantization(x)->scales[0] * quantization(w)->scales[0];
    graph_.operations.push_back(
        {operation.op + "Integer", {x, w, zero_point(x), zero_point(w)}, {sums}, operation.attributes});
    graph_.operations.push_back({"Cast", {sums}, {reals}, {{"to", static_cast<int64_t>(DType::float32)}}});
    append_quantizing({"Mul", {reals, constant(Tensor::from_reals(DType::float32, {}, {&unit, 1}))}, {y}});
    return true;
  }

  const Case& content_;
  const Graph& source_;
  Graph& graph_;
  std::vector<Made> made_;
};

}  // namespace

std::optional<Case> lower_quantization(const Case& content) {
  if (!has_quantization(content.main) && std::ranges::none_of(content.referenced, has_quantization))
    return {};
  Case lowered = content;
  Lowering(content, content.main, lowered.main).run();
  for (size_t i = 0; i < content.referenced.size(); ++i)
    Lowering(content, content.referenced[i], lowered.referenced[i]).run();
  return lowered;
}

}  // namespace opsieve
