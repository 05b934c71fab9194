// If and Loop, where no shape changes from one branch or iteration to the next.
#include <fmt/format.h>

#include "base/error.hpp"
#include "formats/tflite/lowering.hpp"
#include "ops/evaluate.hpp"

namespace opsieve::tflite {
namespace {

const Body& body_named(const Node& n, std::string_view name) {
  const auto found = std::ranges::find(n.operation.bodies, name, &Body::name);
  need(found != n.operation.bodies.end(), "a missing body");
  return *found;
}

/// The body with the shapes that it has on inputs like `passed`. Captured constants become its own.
Graph shaped_body(const Node& n, const Body& body, const std::vector<Value>& passed) {
  const Graph& outer = n.owner.graph;
  Graph graph = n.owner.content.referenced[outer.operands[body.graph].subgraph];
  need(graph.inputs.size() == passed.size() + body.captures.size(), "a body with the wrong number of inputs");
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    Operand& input = graph.operands[graph.inputs[i]];
    input = i < passed.size() ? Operand{passed[i].type, passed[i].shape}
                              : outer.operands[body.captures[i - passed.size()]];
    need(!input.quantization, "a body that captures a quantized tensor");
    if (input.lifetime != Lifetime::constant) input = {input.type, input.shape, Lifetime::input};
  }
  // All that shapes may hang on is constant, so zeros stand in for the inputs.
  std::vector<Bounds> values(graph.operands.size());
  const auto value_of = [&](OperandId id) -> const Bounds& {
    if (values[id].type == DType::none) values[id] = Bounds(values_of(graph.operands[id]));
    return values[id];
  };
  try {
    for (const Operation& operation : graph.operations) {
      std::vector<Bounds> results = evaluate_operation(n.owner.content, graph, operation, value_of);
      for (size_t i = 0; i < results.size(); ++i) {
        const OperandId id = operation.outputs[i];
        graph.operands[id].type = results[i].type;
        graph.operands[id].shape = results[i].shape;
        values[id] = std::move(results[i]);
      }
    }
  } catch (const Invalid& error) {
    throw Unsupported(fmt::format("a body whose shapes hang on its inputs: {}", error.what()));
  }
  return graph;
}

Value form_of(const Value& value) { return {value.type, value.shape}; }

/// Appends the outer values that a body reads and that are not constant.
void add_captures(const Node& n, const Body& body, Ids& arguments) {
  for (const OperandId id : body.captures) {
    if (n.owner.graph.operands[id].lifetime != Lifetime::constant) arguments.push_back(n.owner.real(id));
  }
}

/// Lowers a body into a subgraph that takes all of `arguments`. Its own inputs are those from `first` on.
Ids lower_body(const Node& n, Lowering& inner, const Ids& arguments, size_t first) {
  std::vector<OperandId> own = inner.graph.inputs;
  std::erase_if(own, [&](OperandId id) { return inner.graph.operands[id].lifetime == Lifetime::constant; });
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i >= first && i - first < own.size()) {
      inner.add_input(own[i - first]);
    } else {
      inner.g.inputs.push_back(inner.g.add(form_of(n.g[arguments[i]])));
    }
  }
  for (const Operation& operation : inner.graph.operations) inner.lower(operation);
  Ids results;
  for (const OperandId id : inner.graph.outputs) {
    need(!inner.graph.operands[id].quantization, "a body with a quantized output");
    results.push_back(inner.real(id));
  }
  return results;
}

void add_output_like(Lowering& inner, Id result, const Value& form) {
  need(inner.g[result].type == form.type && inner.g[result].shape == form.shape,
       "a shape that changes with the path taken");
  inner.add_output(result);
}

Ids branch(const Node& n) {
  const Body* bodies[] = {&body_named(n, "then_branch"), &body_named(n, "else_branch")};
  Ids arguments;
  add_captures(n, *bodies[0], arguments);
  const size_t firsts[] = {0, arguments.size()};
  add_captures(n, *bodies[1], arguments);
  std::vector<Value> forms;
  for (size_t i = 0; i < n.operation.outputs.size(); ++i) forms.push_back({n.type(i), n.shape(i)});
  Options options;
  for (size_t side = 0; side < 2; ++side) {
    const Graph graph = shaped_body(n, *bodies[side], {});
    Lowering inner(n.owner.model, n.owner.content, graph);
    const Ids results = lower_body(n, inner, arguments, firsts[side]);
    need(results.size() == forms.size(), "a branch with the wrong number of outputs");
    for (size_t i = 0; i < forms.size(); ++i) add_output_like(inner, results[i], forms[i]);
    options.emplace_back(inner.index);
  }
  arguments.insert(arguments.begin(), n.input(0));
  return n.g.append({n.row, arguments, options}, forms);
}

/// The state is the iteration, the condition, what is carried and captured, and last the trip count.
int add_condition(const Node& n, const std::vector<Value>& state) {
  const auto index = static_cast<int>(n.owner.model.size());
  Subgraph& g = n.owner.model.emplace_back();
  for (const Value& form : state) g.inputs.push_back(g.add(form));
  const Id below = elementwise(g, "LESS", {g.inputs[0], g.inputs.back()}, {}, DType::boolean);
  // Without a condition of its own, a Loop hands on the body's but does not heed it.
  g.outputs = {n.has(1) ? elementwise(g, "LOGICAL_AND", {below, g.inputs[1]}) : below};
  return index;
}

Ids loop(const Node& n) {
  Subgraph& g = n.g;
  const Body& body = body_named(n, "body");
  const size_t passed = std::max<size_t>(n.operation.inputs.size(), 2);
  need(n.operation.outputs.size() == passed - 2, "scan outputs");
  Ids arguments = {g.scalar(DType::int64, 0), n.has(1) ? n.input(1) : g.scalar(DType::boolean, 1)};
  for (size_t i = 2; i < passed; ++i) arguments.push_back(n.input(i));
  add_captures(n, body, arguments);
  arguments.push_back(n.has(0) ? reshaped(g, n.input(0), {}) : g.scalar(DType::int64, 0x1p62));
  std::vector<Value> state;
  for (const Id id : arguments) state.push_back(form_of(g[id]));

  const Graph graph = shaped_body(n, body, {state.begin(), state.begin() + static_cast<int64_t>(passed)});
  Lowering inner(n.owner.model, n.owner.content, graph);
  const Ids results = lower_body(n, inner, arguments, 0);
  need(results.size() == passed - 1, "a body with the wrong number of outputs");
  Subgraph& h = inner.g;
  inner.add_output(elementwise(h, "ADD", {h.inputs[0], h.scalar(DType::int64, 1)}, {byte(0)}));
  inner.add_output(reshaped(h, results[0], state[1].shape));
  for (size_t i = 2; i < passed; ++i) add_output_like(inner, results[i - 1], state[i]);
  h.outputs.insert(h.outputs.end(), h.inputs.begin() + static_cast<int64_t>(passed), h.inputs.end());
  const Ids last = g.append({n.row, arguments, {add_condition(n, state), inner.index}}, state);
  return {last.begin() + 2, last.begin() + static_cast<int64_t>(passed)};
}

}  // namespace

Ids lower_control(const Node& n) { return n.is("If") ? branch(n) : loop(n); }

}  // namespace opsieve::tflite
