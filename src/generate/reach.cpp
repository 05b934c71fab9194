#include "generate/reach.hpp"

#include <algorithm>

#include "generate/size_class.hpp"
#include "graph/edit.hpp"
#include "ops/registry.hpp"

namespace opsieve {
namespace {

void add_to(int64_t& total, int64_t more, int64_t times) { total += more * times; }

void add_to(Reach::Tally& total, const Reach::Tally& more, int64_t times) {
  total.passed += more.passed * times;
  total.failed += more.failed * times;
  total.unsupported += more.unsupported * times;
}

template <class Value>
void add_to(Reach::ByName<Value>& total, const Reach::ByName<Value>& more, int64_t times) {
  for (const auto& [name, value] : more) add_to(total[name], value, times);
}

/// A value, or its kind where there are too many to list.
struct ValueKind {
  std::string operator()(int64_t value) const {
    return value > 32 ? "large" : std::to_string(std::max<int64_t>(value, -9));
  }
  std::string operator()(float value) const {
    if (value == 0 || value == 1) return value == 0 ? "0" : "1";
    return value < 0 ? "negative" : "positive";
  }
  std::string operator()(const std::string& text) const {
    return std::ranges::any_of(text, [](char c) { return c == ',' || c == '>' || c == '.'; }) ? "formula"
                                                                                              : text;
  }
  std::string operator()(const Ints& values) const {
    if (values.empty()) return "empty";
    const auto [least, most] = std::ranges::minmax(values);
    if (least == most && (most == 0 || most == 1)) return most == 0 ? "zeros" : "ones";
    return least < 0 ? "with negatives" : (least == most ? "equal" : "mixed");
  }
  std::string operator()(const auto& /*other*/) const { return "given"; }
};

std::string type_of(const Case& content, const Operation& operation) {
  const auto& operands = content.main.operands;
  DType type = operation.outputs.empty() ? DType::none : operands[operation.outputs[0]].type;
  // A condition says nothing of the data that an operator works on.
  for (const OperandId id : operation.inputs) {
    if (operands[id].type == DType::none) continue;
    type = operands[id].type;
    if (type != DType::boolean) break;
  }
  return std::string(name_of(type));
}

}  // namespace

Reach::Tally& Reach::tally(const Case& content, const Operation& operation) {
  return operators[operation.op][type_of(content, operation)];
}

void Reach::count_size(const Case& content) {
  ++sizes[std::string(size_class_of(content).name)][type_of(content, content.main.operations.front())];
}

void Reach::count_forms(const Case& content) {
  const std::vector<int> producer = producers(content.main);
  for (const Operation& operation : content.main.operations) {
    for (const auto& [name, value] : operation.attributes)
      ++attributes[operation.op][name + "=" + std::visit(ValueKind(), value)];
    const auto& parameters = operator_named(operation.op).schema(content.opset)->inputs;
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (!parameters[i].optional) continue;
      const bool given = i < operation.inputs.size() &&
                         content.main.operands[operation.inputs[i]].lifetime != Lifetime::omitted;
      ++attributes[operation.op][parameters[i].name + (given ? "=given" : "=absent")];
    }
    for (const OperandId id : operation.inputs) {
      if (producer[id] >= 0) ++edges[content.main.operations[producer[id]].op][operation.op];
    }
  }
}

void Reach::add(const Reach& other, int64_t times) {
  add_to(operators, other.operators, times);
  add_to(attributes, other.attributes, times);
  add_to(edges, other.edges, times);
  add_to(patterns, other.patterns, times);
  add_to(sizes, other.sizes, times);
}

}  // namespace opsieve
