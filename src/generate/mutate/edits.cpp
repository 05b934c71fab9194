// The edits of a plan. None needs to leave it valid: regrowth repairs what they break.
#include <algorithm>
#include <functional>
#include <map>

#include "generate/leaves.hpp"
#include "generate/mutate/plan.hpp"
#include "generate/patterns/mutations.hpp"

namespace opsieve {
namespace {

constexpr int kMostSpliced = 4;
/// Longer literals are data, not parameters.
constexpr int64_t kLongestParameter = 2 * kMaxRank;

bool is_data(const Operand& operand) { return operand.is_leaf() && !is_parameter(operand); }

class Editor {
 public:
  Editor(Plan& plan, const Mix& mix, Random& random) : plan_(plan), mix_(mix), random_(random) {}

  bool insert_node() {
    const size_t after = random_.below(plan_.nodes.size());
    const Operation& operation = plan_.nodes[after].operation;
    const bool before = !operation.inputs.empty() && random_.chance(0.3);
    const OperandId read = before ? random_.pick(operation.inputs) : operation.outputs[0];
    if (!holds_values(read)) return false;
    const OperandId made = plan_.add({plan_.operands[read].type, plan_.operands[read].shape});
    const size_t place = before ? after : after + 1;
    if (before || random_.chance(0.6)) redirect(read, made, place);
    plan_.nodes.insert(plan_.nodes.begin() + static_cast<int64_t>(place),
                       {{.inputs = {read}, .outputs = {made}}});
    return true;
  }

  bool remove_node() {
    if (plan_.nodes.size() < 2) return false;
    const auto node = plan_.nodes.begin() + random_.between(0, std::ssize(plan_.nodes) - 1);
    const Operation gone = std::move(node->operation);
    plan_.nodes.erase(node);
    if (!gone.inputs.empty() && holds_values(gone.inputs[0]) && random_.chance(0.5))
      redirect(gone.outputs[0], gone.inputs[0], 0);
    return true;
  }

  bool replace_node() {
    Operation& operation = any_node().operation;
    if (operation.inputs.empty() || !holds_values(operation.inputs[0])) return false;
    operation = {.inputs = {operation.inputs[0]}, .outputs = {operation.outputs[0]}};
    return true;
  }

  /// Has one input of a node from `first` on read a result of a node before both it and `limit`.
  bool rewire(size_t first, size_t limit) {
    const size_t index = first + random_.below(plan_.nodes.size() - first);
    PlannedNode& node = plan_.nodes[index];
    if (index == 0 || node.operation.inputs.empty()) return false;
    const size_t position = random_.chance(0.5) ? 0 : random_.below(node.operation.inputs.size());
    OperandId& input = node.operation.inputs[position];
    const OperandId other = plan_.nodes[random_.below(std::min(index, limit))].operation.outputs[0];
    if (other == input || !holds_values(other) || !holds_values(input) || is_parameter(plan_.operands[input]))
      return false;
    const auto is_single = [&](OperandId id) { return element_count(plan_.operands[id].shape) == 1; };
    if (is_single(input) && is_single(other) && plan_.operands[input].shape != plan_.operands[other].shape)
      return false;  // a scalar and a list of one would pass for each other here, but not in every runtime
    input = other;
    return node.edited = true;
  }

  bool splice(const Case& other) {
    const size_t own = plan_.nodes.size();
    plan_.append(other, static_cast<int>(random_.between(1, kMostSpliced)), random_);
    if (plan_.nodes.size() == own) return false;
    for (int attempt = 0; attempt < 3 && !rewire(own, own);) ++attempt;
    return true;
  }

  bool change_shape() {
    const OperandId id = any_operand(is_data);
    if (id == kOpen) return false;
    Shape& shape = plan_.operands[id].shape;
    if (shape.empty() || random_.chance(0.2))
      return change_rank(id, std::ssize(shape) + (shape.empty() ? 1 : random_.pick({-1, 1})));
    const size_t axis = random_.below(shape.size());
    const int64_t size = shape[axis];
    return resize(id, axis,
                  random_.pick({size + 1, size - 1, 2 * size, size / 2, int64_t{1}, random_.pick(shape),
                                draw_size(mix_, random_), random_.between(1, 40)}));
  }

  bool change_type(DType from, DType to) {
    if (from == to || !std::ranges::all_of(plan_.operands, [&](const Operand& one) { return is_small(one); }))
      return false;
    for (Operand& operand : plan_.operands) {
      if (operand.type != from || is_parameter(operand)) continue;
      if (operand.is_leaf() && !std::holds_alternative<Seeded>(operand.buffer)) {
        operand.buffer = literal(Tensor::from_reals(to, operand.shape, values_of(operand).reals()));
      } else if (operand.is_leaf() && !(is_float(from) && is_float(to) && info(to).bits >= info(from).bits)) {
        operand.buffer = draw_buffer(to, {}, mix_, random_);
      }
      operand.type = to;
    }
    plan_.new_layouts = true;
    for (PlannedNode& node : plan_.nodes) node.edited = true;
    return true;
  }

  bool change_type() {
    const OperandId id = any_operand(is_data);
    if (id == kOpen) return false;
    // Fresh cases are mostly float32 already.
    const TypeSet others = mix_.allowed_types - TypeSet{DType::float32};
    return change_type(
        plan_.operands[id].type,
        draw_type(others.empty() || random_.chance(0.2) ? mix_.allowed_types : others, random_));
  }

  bool change_values() {
    const OperandId id =
        any_operand([](const Operand& leaf) { return std::holds_alternative<Seeded>(leaf.buffer); });
    if (id == kOpen) return false;
    Operand& leaf = plan_.operands[id];
    // Integers may be indices, and constants weights: both keep their range.
    if (is_float(leaf.type) && leaf.lifetime == Lifetime::input && random_.chance(0.6)) {
      leaf.buffer = draw_buffer(leaf.type, {}, mix_, random_);
    } else {
      std::get<Seeded>(leaf.buffer).seed = random_.bits() >> 32;
    }
    return true;
  }

  bool change_lifetime() {
    const OperandId id = any_operand(&Operand::is_leaf);
    if (id == kOpen) return false;
    Lifetime& lifetime = plan_.operands[id].lifetime;
    lifetime = lifetime == Lifetime::input ? Lifetime::constant : Lifetime::input;
    return true;
  }

  bool change_outputs() {
    Lifetime& lifetime = plan_.operands[any_node().operation.outputs[0]].lifetime;
    if (lifetime == Lifetime::omitted) return false;
    lifetime = lifetime == Lifetime::output ? Lifetime::temporary : Lifetime::output;
    return true;
  }

  bool change_opset(int opset) {
    if (!plan_.referenced.empty() || plan_.opset == opset) return false;
    plan_.opset = opset;
    for (PlannedNode& node : plan_.nodes) node.edited = true;
    return true;
  }

  bool plan_near_miss(NearMiss kind) {
    PlannedNode& node = any_node();
    node.near_miss = kind;
    return node.operation.bodies.empty();
  }

  /// Puts the number that a target looked for where the case has the one that it saw.
  bool follow(Comparison comparison) {
    const int64_t wanted = comparison.wanted + random_.pick({0, 0, 0, 0, 1, -1});
    // What it saw may have been worked out from another number.
    const bool anywhere = random_.chance(0.15);
    // Sizes outnumber the rest, so the kind of number is drawn first.
    enum Number : uint8_t { size, rank, setting, type, opset };
    std::map<Number, std::vector<std::function<bool()>>> sites;
    const auto consider = [&](Number kind, int64_t number, auto change) {
      if (anywhere ? kind == size || kind == setting : number == comparison.seen)
        sites[kind].emplace_back(change);
    };
    const std::optional<DType> wanted_type = dtype_from_onnx(comparison.wanted);
    const bool names_a_type = wanted_type && mix_.allowed_types.contains(*wanted_type);
    for (OperandId id = 0; id < std::ssize(plan_.operands); ++id) {
      const Operand& operand = plan_.operands[id];
      if (is_parameter(operand)) {
        const Ints values = values_of(operand).integers();
        for (size_t i = 0; i < values.size(); ++i)
          consider(setting, values[i], [=, this] { return set_entry(id, i, wanted); });
      } else if (operand.is_leaf()) {
        for (size_t axis = 0; axis < operand.shape.size(); ++axis)
          consider(size, operand.shape[axis], [=, this] { return resize(id, axis, wanted); });
        consider(rank, std::ssize(operand.shape), [=, this] { return change_rank(id, wanted); });
        if (names_a_type) {
          consider(type, static_cast<int64_t>(operand.type),
                   [&] { return change_type(operand.type, *wanted_type); });
        }
      }
    }
    for (PlannedNode& node : plan_.nodes) {
      for (Attribute& attribute : node.operation.attributes) {
        const auto consider_entry = [&](Number kind, int64_t& entry, int64_t value) {
          consider(kind, entry, [&, value] {
            node.kept = attribute.name;
            node.edited = true;
            return std::exchange(entry, value) != value;
          });
        };
        if (auto* number = std::get_if<int64_t>(&attribute.value)) {
          if (!names_type(attribute)) consider_entry(setting, *number, wanted);
          if (attribute.name == "to" && names_a_type) consider_entry(type, *number, comparison.wanted);
        } else if (auto* list = std::get_if<Ints>(&attribute.value)) {
          for (int64_t& entry : *list) consider_entry(setting, entry, wanted);
        }
      }
    }
    if (wanted >= kOldestOpset && wanted <= kNewestOpset)
      consider(opset, plan_.opset, [&] { return change_opset(static_cast<int>(wanted)); });
    if (sites.empty()) return false;
    return random_.pick(std::next(sites.begin(), random_.between(0, std::ssize(sites) - 1))->second)();
  }

 private:
  PlannedNode& any_node() { return plan_.nodes[random_.below(plan_.nodes.size())]; }

  OperandId any_operand(const auto& suits) {
    OperandId picked = kOpen;
    uint64_t seen = 0;
    for (OperandId id = 0; id < std::ssize(plan_.operands); ++id) {
      if (std::invoke(suits, plan_.operands[id]) && random_.below(++seen) == 0) picked = id;
    }
    return picked;
  }

  bool holds_values(OperandId id) const {
    return plan_.operands[id].is_leaf() || plan_.operands[id].is_computed();
  }

  bool is_small(const Operand& operand) const {
    return element_count(operand.shape) <= mix_.style.max_elements;
  }

  void redirect(OperandId from, OperandId to, size_t first_node) {
    for (PlannedNode& node : std::span(plan_.nodes).subspan(first_node)) {
      if (!node.operation.bodies.empty() || !std::ranges::contains(node.operation.inputs, from)) continue;
      const bool alike = plan_.operands[from].shape == plan_.operands[to].shape;
      if (!alike && element_count(plan_.operands[to].shape) == 1) continue;
      std::ranges::replace(node.operation.inputs, from, to);
      node.edited = true;
    }
  }

  bool fits(const Shape& shape) const { return has_room_for(shape, mix_.style.max_elements); }

  /// Shortens other axes than `kept`, at random so that any one of them may be spared.
  void make_room(Shape& shape, size_t kept) {
    constexpr int kMostHalvings = 40;
    for (int step = 0; step < kMostHalvings && !fits(shape); ++step) {
      const size_t axis = random_.below(shape.size());
      if (axis != kept) shape[axis] = (shape[axis] + 1) / 2;
    }
  }

  bool reshape(OperandId id, Shape shape) {
    Operand& leaf = plan_.operands[id];
    if (!fits(shape)) return false;
    if (std::holds_alternative<Literal>(leaf.buffer) && element_count(shape) != element_count(leaf.shape))
      leaf.buffer = draw_buffer(leaf.type, {}, mix_, random_);
    leaf.shape = std::move(shape);
    return true;
  }

  /// Other axes of the same size are likely tied to this one, so half the time they follow.
  bool resize(OperandId id, size_t axis, int64_t size) {
    Shape shape = plan_.operands[id].shape;
    const int64_t before = std::exchange(shape[axis], size);
    if (size < 0 || size == before) return false;
    make_room(shape, axis);
    if (!reshape(id, std::move(shape))) return false;
    plan_.kept = id;
    if (before == 1 || random_.chance(0.5)) return true;
    for (OperandId other = 0; other < std::ssize(plan_.operands); ++other) {
      if (other == id || !is_data(plan_.operands[other])) continue;
      shape = plan_.operands[other].shape;
      std::ranges::replace(shape, before, size);
      reshape(other, std::move(shape));
    }
    return true;
  }

  bool change_rank(OperandId id, int64_t rank) {
    Shape shape = plan_.operands[id].shape;
    if (rank < 0 || rank > kMaxRank || rank == std::ssize(shape)) return false;
    while (std::ssize(shape) > rank) shape.erase(shape.begin() + random_.between(0, std::ssize(shape) - 1));
    while (std::ssize(shape) < rank)
      shape.insert(shape.begin() + random_.between(0, std::ssize(shape)), random_.between(1, 3));
    plan_.kept = id;
    return reshape(id, std::move(shape));
  }

  bool set_entry(OperandId id, size_t position, int64_t value) {
    Operand& leaf = plan_.operands[id];
    Ints values = values_of(leaf).integers();
    if (std::exchange(values[position], value) == value) return false;
    leaf.buffer = literal(Tensor::from_integers(leaf.type, leaf.shape, values));
    plan_.kept = id;
    return true;
  }

  Plan& plan_;
  const Mix& mix_;
  Random& random_;
};

}  // namespace

bool is_parameter(const Operand& operand) {
  return operand.is_leaf() && is_integer(operand.type) && std::holds_alternative<Literal>(operand.buffer) &&
         operand.shape.size() <= 1 && element_count(operand.shape) <= kLongestParameter;
}

bool edit(Plan& plan, Edit kind, const Case& other, std::span<const Comparison> comparisons, const Mix& mix,
          Random& random) {
  if (plan.nodes.empty()) return false;
  Editor editor(plan, mix, random);
  switch (kind) {
    case Edit::insert:
      return editor.insert_node();
    case Edit::remove:
      return editor.remove_node();
    case Edit::replace:
      return editor.replace_node();
    case Edit::rewire:
      return editor.rewire(0, plan.nodes.size());
    case Edit::splice:
      return editor.splice(other);
    case Edit::shape:
      return editor.change_shape();
    case Edit::attribute:
      return editor.plan_near_miss(NearMiss::attribute);
    case Edit::near_miss:
      return editor.plan_near_miss(
          random.pick({NearMiss::constant_value, NearMiss::constant_value, NearMiss::constant_shape,
                       NearMiss::constant_type, NearMiss::swapped_operands, NearMiss::other_operator}));
    case Edit::comparison:
      return !comparisons.empty() && editor.follow(random.pick(comparisons));
    case Edit::type:
      return editor.change_type();
    case Edit::values:
      return editor.change_values();
    case Edit::lifetime:
      return editor.change_lifetime();
    case Edit::outputs:
      return editor.change_outputs();
    case Edit::opset:
      return editor.change_opset(mix.opset);
    case Edit::symbolic:
      plan.symbolic = !plan.symbolic;
      return true;
    case Edit::quantization:
      // A quantized plan gets new parameters in any case.
      return std::exchange(plan.quantized, mix.quantized) || mix.quantized;
    case Edit::layout:
      plan.new_layouts = true;
      return std::ranges::any_of(plan.operands,
                                 [](const Operand& operand) { return operand.layout.has_value(); });
  }
  return false;
}

}  // namespace opsieve
