#include "ops/separable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bounds/movement.hpp"
#include "bounds/repeats.hpp"
#include "ops/node.hpp"
#include "tensor/stretch.hpp"

namespace opsieve {
namespace {

constexpr int64_t kMostProbed = int64_t{1} << 20;
constexpr int kTriesPerAxis = 12;

using Groups = std::vector<AxisGroup>;

/// The same but for the last bits of our own sums.
bool agree(const Bounds& foretold, const Bounds& found) {
  for (int64_t i = 0; i < found.size(); ++i) {
    if (!is_float(found.type)) {
      const Integer a = foretold.integer(i);
      if (a.lo != found.integer(i).lo || a.hi != found.integer(i).hi) return false;
      continue;
    }
    const Real a = foretold.real(i);
    const Real b = found.real(i);
    const double slack = std::isfinite(b.hi - b.lo) ? (b.hi - b.lo) / 256 : 0;
    const auto near = [&](double x, double y) { return x == y || std::abs(x - y) <= slack; };
    if (a.nan != b.nan || !near(a.lo, b.lo) || !near(a.hi, b.hi)) return false;
  }
  return true;
}

Bounds stretched(const Bounds& pattern, const Shape& shape) {
  return shape == pattern.shape ? pattern : take(pattern, shape, stretch_positions(pattern.shape, shape));
}

/// Two whole copies and the start of a third.
AxisGroup at_two_copies(AxisGroup group) {
  group.size = (2 * group.pattern_size) + 1;
  return group;
}

/// Runs the one operation of a case on stretched inputs.
class Prober {
 public:
  explicit Prober(const Case& content) : content_(content), values_(content.main.operands.size()) {
    const Graph& graph = content.main;
    const auto is_plain = [](const Operand& operand) {
      if (operand.type == DType::none) return true;
      const bool whole_bytes = info(operand.type).bits >= (is_float(operand.type) ? 16 : 8);
      return whole_bytes && !operand.quantization && element_count(operand.shape) > 0;
    };
    const auto is_result = [&](OperandId id) { return graph.operands[id].is_computed(); };
    if (!std::ranges::all_of(graph.outputs, is_result) || graph.operations.size() != 1 ||
        !graph.operations[0].bodies.empty() || !content.reruns.empty() || !content.broken.empty() ||
        !std::ranges::all_of(graph.operands, is_plain)) {
      throw Unsupported(
          "a large case is one valid operation and one run, without empty, quantized or "
          "packed operands");
    }
    for (size_t id = 0; id < values_.size(); ++id) {
      if (!graph.operands[id].is_leaf()) continue;
      values_[id] = Bounds(values_of(graph.operands[id]));
      // Bounds in 16 bits are too wide to tell one formula from another.
      if (is_float(values_[id].type) && info(values_[id].type).bits == 16) values_[id].type = DType::float32;
    }
  }

  /// Whether the small case foretells the results with the groups at their sizes.
  bool probe(const Groups& groups) const {
    Repeats::Sizes sizes;
    std::vector<Shape> shapes;
    for (const Bounds& value : values_) shapes.push_back(value.shape);
    for (const AxisGroup& group : groups) {
      sizes.emplace_back(group.pattern_size, group.size);
      for (const auto& [id, axis] : group.axes) shapes[id][axis] = group.size;
    }
    std::vector<Bounds> inputs;
    for (const Shape& shape : shapes) {
      if (element_count(shape) > kMostProbed) return false;
      inputs.push_back(stretched(values_[inputs.size()], shape));
    }
    try {
      const std::vector<Bounds> found = evaluate(inputs);
      const Repeats repeats(sizes);
      const std::vector<Bounds> patterns = evaluate(values_);
      for (size_t i = 0; i < found.size(); ++i) {
        if (!is_stretch_of(patterns[i].shape, found[i].shape, groups) ||
            !agree(stretched(patterns[i], found[i].shape), found[i]))
          return false;
      }
      return true;
    } catch (const Invalid&) {
      return false;
    } catch (const Unsupported&) {
      return false;
    }
  }

  /// Whether the group can be stretched, even if other axes have its size.
  bool is_separable(AxisGroup group) const {
    const auto has_size = [&](const Operand& any) {
      return std::ranges::contains(any.shape, group.pattern_size);
    };
    while (std::ranges::any_of(content_.main.operands, has_size)) ++group.pattern_size;
    Prober apart = *this;
    for (const auto& [id, axis] : group.axes) {
      Shape shape = values_[id].shape;
      shape[axis] = group.pattern_size;
      apart.values_[id] = stretched(values_[id], shape);
    }
    return apart.probe({at_two_copies(std::move(group))});
  }

  /// The largest size below `limit` at which a parameter may begin to matter: the end of a slice, say, or
  /// where a scale near 1 first adds an element.
  int64_t reach_of_parameters(int64_t limit) const {
    double reach = 0;
    const auto note = [&](double size) {
      if (std::abs(size) < static_cast<double>(limit)) reach = std::max(reach, std::abs(size));
    };
    for (const auto& [name, value] : operation().attributes) {
      if (const auto* number = std::get_if<int64_t>(&value)) note(static_cast<double>(*number));
      if (const auto* list = std::get_if<Ints>(&value)) {
        for (const int64_t number : *list) note(static_cast<double>(number));
      }
    }
    for (const Operand& operand : content_.main.operands) {
      if (!operand.is_leaf() || operand.shape.size() > 1 || is_stretched(operand) ||
          std::holds_alternative<Seeded>(operand.buffer))
        continue;
      for (const double number : values_of(operand).reals()) {
        if (number != 1) note(is_float(operand.type) ? 1 / (number - 1) : number);
      }
    }
    return static_cast<int64_t>(reach);
  }

  const Operation& operation() const { return content_.main.operations[0]; }

 private:
  /// Each group stretches the axis that has its size. A second such axis would make the cost quadratic.
  static bool is_stretch_of(Shape pattern, const Shape& shape, const Groups& groups) {
    const auto comes_twice = [&](const AxisGroup& group) {
      return std::ranges::count(pattern, group.pattern_size) > 1;
    };
    if (std::ranges::any_of(groups, comes_twice)) return false;
    for (int64_t& size : pattern) {
      if (const auto group = std::ranges::find(groups, size, &AxisGroup::pattern_size); group != groups.end())
        size = group->size;
    }
    return pattern == shape;
  }

  std::vector<Bounds> evaluate(const std::vector<Bounds>& values) const {
    Node node{
        .op = &operator_named(operation().op), .opset = content_.opset, .attributes = operation().attributes};
    for (const OperandId id : operation().inputs)
      node.inputs.push_back(values[id].type == DType::none ? Argument{kOmitted} : Argument{id, &values[id]});
    for (const OperandId id : operation().outputs)
      node.outputs.push_back(content_.main.operands[id].is_computed());
    return check_node(node);
  }

  const Case& content_;
  std::vector<Bounds> values_;  ///< by operand
};

/// Per input, the axes that may go with `anchor`, the likeliest first; -1 stands for none.
std::vector<Ints> partners_of(const Graph& graph, Axis anchor, const Groups& taken) {
  const Shape& own = graph.operands[anchor.operand].shape;
  std::vector<Ints> partners;
  for (const OperandId id : graph.inputs) {
    Ints& axes = partners.emplace_back(Ints{id == anchor.operand ? anchor.axis : -1});
    const Shape& shape = graph.operands[id].shape;
    for (int axis = 0; id != anchor.operand && axis < std::ssize(shape); ++axis) {
      const auto holds = [&](const AxisGroup& group) {
        return std::ranges::contains(group.axes, Axis{id, axis});
      };
      if (shape[axis] != own[anchor.axis] || std::ranges::any_of(taken, holds)) continue;
      const bool aligned = shape.size() - axis == own.size() - anchor.axis;
      axes.insert(aligned ? axes.begin() : axes.end(), axis);
    }
  }
  return partners;
}

std::optional<AxisGroup> group_around(const Prober& prober, const Graph& graph, Axis anchor,
                                      const Groups& taken) {
  const int64_t size = graph.operands[anchor.operand].shape[anchor.axis];
  const std::vector<Ints> partners = partners_of(graph, anchor, taken);
  Ints counts;
  for (const Ints& axes : partners) counts.push_back(std::ssize(axes));
  Ints choice(counts.size());
  for (int tries = 0; tries < kTriesPerAxis; ++tries) {
    AxisGroup group{.pattern_size = size, .size = size};
    for (size_t input = 0; input < choice.size(); ++input) {
      if (const int64_t axis = partners[input][choice[input]]; axis >= 0)
        group.axes.push_back({graph.inputs[input], static_cast<int>(axis)});
    }
    if (prober.is_separable(group)) return group;
    if (!next_index(choice, counts)) break;
  }
  return {};
}

}  // namespace

std::vector<AxisGroup> separable_axes(const Case& content) {
  const Prober prober(content);
  const Graph& graph = content.main;
  Groups groups;
  for (const OperandId id : graph.inputs) {
    const Shape shape = stretched_shape(graph.operands[id]);
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const auto holds = [&](const AxisGroup& group) {
        return std::ranges::contains(group.axes, Axis{id, axis});
      };
      if (shape[axis] < 2 || std::ranges::any_of(groups, holds)) continue;
      if (auto group = group_around(prober, graph, {id, axis}, groups))
        groups.emplace_back(*std::move(group)).size = shape[axis];
    }
  }
  return groups;
}

void check_stretch(const Case& content) {
  const Prober prober(content);
  const auto probe = [&](const Groups& groups) {
    if (!prober.probe(groups))
      throw Unsupported(fmt::format("{} cannot be stretched along these axes", prober.operation().op));
  };
  Groups groups = stretched_groups(content);
  for (const AxisGroup& group : groups) {
    AxisGroup alone = at_two_copies(group);
    alone.size = std::max(alone.size, 2 * (prober.reach_of_parameters(group.size) + 1));
    probe({alone});
  }
  // Twice, since what counts from the end may find the pattern's last element there once.
  for (const int64_t more : {1, 2}) {
    for (AxisGroup& group : groups) group.size = group.pattern_size + more;
    probe(groups);
  }
}

}  // namespace opsieve
