#include "graph/describe.hpp"

#include "graph/large.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "graph/layouts.hpp"

namespace opsieve {
namespace {

constexpr int64_t kMostShown = 16;

/// Quoted if it has a control character, so that a name cannot start a line of its own.
std::string plain(const std::string& text) {
  const bool odd = std::ranges::any_of(text, [](unsigned char c) { return c < ' '; });
  return odd ? fmt::format("{:?}", text) : text;
}

template <class Item>
std::string list_text(const std::vector<Item>& items) {
  const auto shown = std::span(items).first(std::min<size_t>(items.size(), kMostShown));
  return fmt::format("[{}{}]", fmt::join(shown, ","), shown.size() < items.size() ? ",..." : "");
}

std::string values_text(const Tensor& tensor) {
  if (tensor.shape.empty()) return tensor.element_text(0);
  Strings values;
  for (int64_t i = 0; i < std::min(tensor.size(), kMostShown); ++i) values.push_back(tensor.element_text(i));
  if (tensor.size() > kMostShown) values.emplace_back("...");
  return fmt::format("{{{}}}", fmt::join(values, ", "));
}

std::string leaf_text(const Operand& leaf) {
  const char* role = leaf.lifetime == Lifetime::input ? "input" : "constant";
  if (std::holds_alternative<std::monostate>(leaf.buffer)) return role;
  if (element_count(leaf.shape) <= kMostShown) {
    return (leaf.lifetime == Lifetime::input ? "input " : "") + values_text(values_of(leaf));
  }
  if (const auto* value = std::get_if<Scalar>(&leaf.buffer)) {
    return fmt::format("{} filled with {}", role, Tensor{leaf.type, {}, value->bytes}.element_text(0));
  }
  if (const auto* seeded = std::get_if<Seeded>(&leaf.buffer)) {
    return fmt::format("{} in [{:g}, {:g}]{}", role, seeded->lo, seeded->hi,
                       seeded->planted != 0 ? " with special values" : "");
  }
  return role;
}

std::string quantization_text(const Quantization& quantization) {
  std::string text = " scale=" + list_text(quantization.scales);
  if (!quantization.zero_points.empty()) text += " zero=" + list_text(quantization.zero_points);
  if (quantization.axis) text += fmt::format(" axis={}", *quantization.axis);
  if (quantization.block_size != 0) text += fmt::format(" block={}", quantization.block_size);
  return text;
}

std::string name_text(const std::string& name) { return name.empty() ? "_" : plain(name); }

std::string declaration(const Operand& operand, const std::string& name) {
  if (name.empty() || operand.type == DType::none) return name_text(name);
  Strings dims;
  for (size_t axis = 0; axis < operand.shape.size(); ++axis) {
    const bool named = axis < operand.dim_names.size() && !operand.dim_names[axis].empty();
    if (const int64_t size = is_stretched(operand) ? stretched_shape(operand)[axis] : 0;
        size > operand.shape[axis]) {
      dims.push_back(fmt::format("{} from {}", size, operand.shape[axis]));
      continue;
    }
    dims.push_back(
        fmt::format("{}{}", named ? plain(operand.dim_names[axis]) + "=" : "", operand.shape[axis]));
  }
  return fmt::format("{}: {}[{}]{}{}", plain(name), operand.type, fmt::join(dims, ","),
                     operand.quantization ? quantization_text(*operand.quantization) : "",
                     operand.layout ? " " + layout_text(*operand.layout) : "");
}

/// For a result inside a body, whose stored shape does not follow the iterations, nor the shrinking.
std::string typed_name(const Operand& operand, const std::string& name) {
  if (name.empty() || operand.type == DType::none) return name_text(name);
  return fmt::format("{}: {}{}", plain(name), operand.type,
                     operand.quantization ? quantization_text(*operand.quantization) : "");
}

struct AttributeText {
  std::string operator()(int64_t value) const { return fmt::to_string(value); }
  std::string operator()(float value) const { return fmt::to_string(value); }
  std::string operator()(const std::string& text) const { return fmt::format("{:?}", text); }
  std::string operator()(const Ints& values) const { return list_text(values); }
  std::string operator()(const Floats& values) const { return list_text(values); }
  std::string operator()(const Strings& texts) const { return fmt::format("{}", texts); }
  std::string operator()(const Tensor& tensor) const {
    return fmt::format("{}{} {}", tensor.type, shape_text(tensor.shape), values_text(tensor));
  }
};

Strings names_of(const std::vector<OperandId>& ids, const Strings& names) {
  Strings texts;
  for (const OperandId id : ids) texts.push_back(name_text(names[id]));
  return texts;
}

class Describer {
 public:
  explicit Describer(const Case& content) : content_(content), namer_(content) {}

  std::string run() {
    add_graph(content_.main, namer_.name_main(content_.main), content_.main.inputs.size(), 0);
    return std::move(text_);
  }

 private:
  void add_line(int depth, const std::string& line) { text_.append(2UL * depth, ' ').append(line) += '\n'; }

  void add_graph(const Graph& graph, const Strings& names, size_t passed, int depth) {
    const auto add_leaf = [&](size_t id) {
      add_line(depth, declaration(graph.operands[id], names[id]) + " = " + leaf_text(graph.operands[id]));
    };
    for (const OperandId id : std::span(graph.inputs).first(passed)) add_leaf(id);
    for (size_t id = 0; id < names.size(); ++id) {
      if (graph.operands[id].lifetime == Lifetime::constant) add_leaf(id);
    }
    for (const Operation& operation : graph.operations) add_operation(operation, graph, names, depth);
    add_line(depth, fmt::format("return {}", fmt::join(names_of(graph.outputs, names), ", ")));
  }

  void add_operation(const Operation& operation, const Graph& graph, const Strings& names, int depth) {
    Strings results;
    for (const OperandId id : operation.outputs)
      results.push_back((depth == 0 ? declaration : typed_name)(graph.operands[id], names[id]));
    Strings arguments = names_of(operation.inputs, names);
    for (const Attribute& attribute : operation.attributes) {
      arguments.push_back(plain(attribute.name) + "=" + std::visit(AttributeText{}, attribute.value));
    }
    add_line(depth, fmt::format("{} = {}({})", fmt::join(results, ", "), plain(operation.op),
                                fmt::join(arguments, ", ")));
    for (const Body& body : operation.bodies) {
      const Graph& inner = content_.referenced[graph.operands[body.graph].subgraph];
      add_line(depth + 1, plain(body.name) + ":");
      add_graph(inner, namer_.name_body(inner, body, names), inner.inputs.size() - body.captures.size(),
                depth + 2);
    }
  }

  const Case& content_;
  Namer namer_;
  std::string text_;
};

}  // namespace

std::string describe(const Case& content) { return Describer(content).run(); }

}  // namespace opsieve
