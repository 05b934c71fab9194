#include "ops/evaluate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bounds/quantize.hpp"
#include "bounds/repeats.hpp"
#include "graph/large.hpp"
#include "graph/malformed.hpp"
#include "ops/leeway.hpp"
#include "ops/node.hpp"
#include "ops/rewrites.hpp"

namespace opsieve {
namespace {

/// Evaluates the operations that read something `fresh`, or all of them. With `forget`, bounds are freed
/// after their last use, so that memory follows the graph's width and not its length.
void evaluate_operations(const Case& content, const Graph& graph, std::vector<Bounds>& values,
                         std::vector<bool>* fresh, bool forget) {
  std::vector<int> uses(forget ? values.size() : 0);
  if (forget) {
    for (const Operation& operation : graph.operations)
      operation.for_each_use([&](OperandId id) { ++uses[id]; });
    for (const OperandId id : graph.outputs) ++uses[id];
  }
  const auto value_of = [&](OperandId id) -> const Bounds& {
    const Operand& operand = graph.operands[id];
    if (operand.lifetime == Lifetime::constant && values[id].type == DType::none)
      values[id] = Bounds(values_of(operand));
    return values[id];
  };
  for (const Operation& operation : graph.operations) {
    bool stale = fresh == nullptr;
    operation.for_each_use([&](OperandId id) { stale = stale || (*fresh)[id]; });
    if (!stale) continue;
    std::vector<Bounds> results = evaluate_operation(content, graph, operation, value_of);
    for (size_t i = 0; i < results.size(); ++i) {
      values[operation.outputs[i]] = std::move(results[i]);
      if (fresh != nullptr) (*fresh)[operation.outputs[i]] = true;
    }
    if (!forget) continue;
    const auto drop_values = [&](OperandId id) {
      Bounds form;
      form.type = values[id].type;
      form.shape = std::move(values[id].shape);
      values[id] = std::move(form);
    };
    operation.for_each_use([&](OperandId id) {
      if (--uses[id] == 0) drop_values(id);
    });
  }
  for (const OperandId id : graph.outputs) value_of(id);
}

std::vector<Bounds> outputs_of(const Graph& graph, const std::vector<Bounds>& values) {
  std::vector<Bounds> outputs;
  outputs.reserve(graph.outputs.size());
  for (const OperandId id : graph.outputs) outputs.push_back(values[id]);
  return outputs;
}

/// An edit may have left a quantized operand with parameters that no longer fit, or that the opset cannot
/// spell.
const Quantization& checked_quantization(const Operand& operand, const Shape& shape, int opset) {
  const Quantization& quantization = *operand.quantization;
  if (quantization.axis.value_or(-1) >= std::ssize(shape) ||
      element_count(quantization.parameter_shape(shape)) != std::ssize(quantization.scales)) {
    throw Invalid(fmt::format("the quantization's scales do not fit shape {}", shape_text(shape)));
  }
  if (!is_integer(operand.type)) throw Unsupported(fmt::format("quantization to {}", operand.type));
  const bool offset_allowed = operand.type != DType::int32;
  for (const int64_t zero : quantization.zero_points) {
    if (zero < lowest_integer(operand.type) || zero > highest_integer(operand.type) ||
        (zero != 0 && !offset_allowed)) {
      throw Invalid(fmt::format("{} cannot have the zero point {}", operand.type, zero));
    }
  }
  const int bits = info(operand.type).bits;
  const bool plain = (bits == 8 || bits == 32) && quantization.block_size == 0;
  if (bits < 4 || bits > (operand.is_leaf() ? 32 : 16) || operand.type == DType::uint32 ||
      (!plain && opset < kWideQuantizationOpset)) {
    throw Unsupported(fmt::format("opset {} cannot spell this quantization to {}", opset, operand.type));
  }
  return quantization;
}

/// An imported graph has names, and may do what is only valid on the path that is taken. Ours are valid on
/// every path and in what they declare, or an edit of them could pass for a fault of the target.
bool is_generated(const Graph& body) { return !body.operands.empty() && body.operands[0].name.empty(); }

bool is_declared(const Operand& operand) {
  return operand.lifetime != Lifetime::temporary || !operand.dim_names.empty();
}

void check_declared_ranks(const Graph& body, const std::vector<Bounds>& values) {
  for (size_t id = 0; id < values.size(); ++id) {
    const Operand& operand = body.operands[id];
    if (operand.type == DType::none || operand.lifetime == Lifetime::constant || !is_declared(operand))
      continue;
    if (operand.type != values[id].type || operand.shape.size() != values[id].shape.size()) {
      throw Invalid("a subgraph declares another type or rank than it has");
    }
  }
}

std::vector<Bounds> evaluate_body(const Case& content, const Graph& body, std::vector<Bounds> inputs) {
  if (inputs.size() != body.inputs.size()) throw Invalid("a subgraph has the wrong number of inputs");
  std::vector<Bounds> values(body.operands.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType declared = body.operands[body.inputs[i]].type;
    if (declared != DType::none && declared != inputs[i].type) {
      throw Invalid(fmt::format("a subgraph takes {} but is given {}", declared, inputs[i].type));
    }
    values[body.inputs[i]] = std::move(inputs[i]);
  }
  evaluate_operations(content, body, values, nullptr, false);
  if (is_generated(body)) check_declared_ranks(body, values);
  return outputs_of(body, values);
}

std::vector<Bounds> evaluate_main(const Case& content, const std::vector<Tensor>& inputs, bool forget) {
  std::vector<Bounds> values(content.main.operands.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[content.main.inputs[i]] = Bounds(inputs[i]);
  evaluate_operations(content, content.main, values, nullptr, forget);
  return values;
}

std::optional<Repeats> repeats_of(const Case& content) {
  if (content.main.operations.size() != 1 || !is_large(content)) return {};
  Repeats::Sizes sizes;
  for (const AxisGroup& group : stretched_groups(content)) sizes.emplace_back(group.pattern_size, group.size);
  return std::make_optional<Repeats>(std::move(sizes));
}

void annotate(Graph& graph, const std::vector<Bounds>& values) {
  for (size_t id = 0; id < values.size(); ++id) {
    Operand& operand = graph.operands[id];
    if (!operand.is_computed()) continue;
    operand.type = values[id].type;
    operand.shape = values[id].shape;
    if (!operand.dim_names.empty() && operand.dim_names.size() != operand.shape.size()) {
      operand.dim_names.assign(operand.shape.size(), "?");
    }
  }
}

}  // namespace

std::vector<Bounds> evaluate_operation(const Case& content, const Graph& graph, const Operation& operation,
                                       FunctionRef<const Bounds&(OperandId)> value_of) {
  const RelaxedScope relaxed(content.relaxed);
  const std::optional<Repeats> repeats = repeats_of(content);
  const auto graph_of = [&](const Body& body) -> const Graph& {
    return content.referenced[graph.operands[body.graph].subgraph];
  };
  std::string_view first_run;
  const auto run_body = [&](std::string_view name, std::vector<Bounds> inputs) {
    if (first_run.empty()) first_run = name;
    const auto body = std::ranges::find(operation.bodies, name, &Body::name);
    if (body == operation.bodies.end()) throw Violation(operation.op, fmt::format("presence of {}", name));
    for (const OperandId id : body->captures) inputs.push_back(value_of(id));
    return evaluate_body(content, graph_of(*body), std::move(inputs));
  };
  const BodyRunner runner = run_body;
  Node node{.op = find_operator(operation.op),
            .opset = content.opset,
            .attributes = operation.attributes,
            .run_body = &runner};
  if (node.op == nullptr) throw Unsupported(fmt::format("operator {} is not supported", operation.op));

  std::vector<Bounds> dequantized;
  node.inputs.reserve(operation.inputs.size());
  for (const OperandId id : operation.inputs) {
    const Operand& operand = graph.operands[id];
    if (operand.lifetime == Lifetime::omitted) {
      node.inputs.push_back({kOmitted});
    } else if (operand.quantization) {
      dequantized.reserve(operation.inputs.size());  // so that they stay where they are
      const Quantization& quantization = checked_quantization(operand, value_of(id).shape, content.opset);
      node.inputs.push_back({id, &dequantized.emplace_back(dequantize(value_of(id), quantization))});
      allow_dequantizing(graph, operation, operand, dequantized.back());
    } else {
      node.inputs.push_back({id, &value_of(id)});
    }
  }
  for (const OperandId id : operation.outputs)
    node.outputs.push_back(graph.operands[id].lifetime != Lifetime::omitted);

  const auto evaluate = [&](const Node& given) {
    std::vector<Bounds> results = check_node(given);
    const std::vector<Argument>& inputs = given.inputs;
    if (!results.empty() && inputs.size() >= 2 && inputs[0].bounds != nullptr && inputs[1].bounds != nullptr)
      allow_rewrites(content.opset, graph, operation, *inputs[0].bounds, *inputs[1].bounds, results[0]);
    return results;
  };
  std::vector<Bounds> results = has_leeway() ? evaluate_with_leeway(graph, node, evaluate) : evaluate(node);
  if (operation.op == "If") {
    for (const Body& body : operation.bodies) {
      if (body.name != first_run && is_generated(graph_of(body))) run_body(body.name, {});
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Operand& operand = graph.operands[operation.outputs[i]];
    if (!operand.quantization) continue;
    if (results[i].type != DType::float32)
      throw Invalid(fmt::format("{} results cannot be quantized", results[i].type));
    results[i] =
        quantize(results[i], checked_quantization(operand, results[i].shape, content.opset), operand.type);
    allow_requantizing(graph, operation, operand, results[i]);
  }
  return results;
}

std::vector<Bounds> evaluate_operands(const Case& content, const std::vector<Tensor>& inputs) {
  return evaluate_main(content, inputs, false);
}

std::vector<Bounds> evaluate_outputs(const Case& content, const std::vector<Tensor>& inputs, Leeway leeway) {
  const LeewayScope scope(leeway);
  std::vector<Bounds> outputs = outputs_of(content.main, evaluate_main(content, inputs, true));
  std::ranges::for_each(outputs, allow_storage);  // for a leaf that is passed straight through
  return outputs;
}

void reevaluate(const Case& content, const std::vector<Tensor>& inputs, std::vector<Bounds>& values) {
  std::vector<bool> fresh(values.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    values[content.main.inputs[i]] = Bounds(inputs[i]);
    fresh[content.main.inputs[i]] = true;
  }
  evaluate_operations(content, content.main, values, &fresh, false);
}

void allow_shapes(Graph& graph, const std::vector<Bounds>& values) {
  for (size_t id = 0; id < values.size(); ++id) {
    Operand& operand = graph.operands[id];
    const Shape& shape = values[id].shape;
    if (!operand.is_computed() || !is_declared(operand) || shape == operand.shape) continue;
    if (shape.size() != operand.shape.size()) throw Unsupported("a declared rank changes between runs");
    operand.dim_names.resize(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != operand.shape[axis] && operand.dim_names[axis].empty())
        operand.dim_names[axis] = "?";
    }
  }
}

Expected expect(Case& content) {
  Expected expected;
  for (int run = 0; run < content.run_count(); ++run) {
    expected.inputs.push_back(content.inputs(run));
    if (!content.broken.empty() && malformation_of(content).empty()) continue;
    const std::vector<Bounds> values = evaluate_main(content, expected.inputs.back(), true);
    if (run == 0) annotate(content.main, values);
    if (content.broken.empty()) expected.outputs.push_back(outputs_of(content.main, values));
    allow_shapes(content.main, values);
  }
  return expected;
}

}  // namespace opsieve
