#include "ops/binding.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opsieve {
namespace {

const Schema& schema_of(const Node& node) {
  const Schema* schema = node.op->schema(node.opset);
  if (schema == nullptr)
    throw Unsupported(fmt::format("opset {} has no operator {}", node.opset, node.op->name));
  return *schema;
}

bool is_needed(const Schema::Parameter& parameter) {
  return !parameter.optional && (!parameter.variadic || parameter.least > 0);
}

}  // namespace

Violation::Violation(std::string_view op, std::string_view constraint)
    : Invalid(fmt::format("{} breaks the rule \"{}\"", op, constraint)),
      rule(fmt::format("{}: {}", op, constraint)) {}

Binding::Binding(const Node& given, Supplier* generator, std::optional<int> broken_rule)
    : node(given),
      schema(schema_of(given)),
      supplier(generator),
      inputs(given.inputs),
      break_at_(broken_rule) {
  wanted.assign(node.outputs.begin(), node.outputs.end());
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Schema::Parameter* parameter = schema.input(position);
    if (parameter == nullptr) violate("number of inputs");
    if (inputs[position].bounds != nullptr) bind(*parameter, inputs[position].bounds->type);
  }
  if (!generating()) {
    check_form();
    return;
  }
  problem.emplace(random());
  for (const auto& [name, value] : node.attributes) {
    if (schema.attribute(name) != nullptr) {
      drawn.push_back({name, value});
    } else if (const auto* list = std::get_if<Ints>(&value)) {
      spell({name, *list});
    } else if (const auto* number = std::get_if<int64_t>(&value)) {
      spell({name, {*number}, true});
    } else {
      violate("known attribute", name);
    }
  }
}

void Binding::check_form() const {
  for (size_t position = 0; position < std::max(schema.inputs.size(), inputs.size()); ++position) {
    const bool given = position < inputs.size() && inputs[position].bounds != nullptr;
    const Schema::Parameter& parameter = *schema.input(position);
    if (!given && (is_needed(parameter) || (parameter.variadic && position < inputs.size()))) {
      violate("presence of", parameter.name);
    }
  }
  if (!wanted.empty() && schema.output(wanted.size() - 1) == nullptr) violate("number of outputs");
  for (size_t position = 0; position < schema.outputs.size(); ++position) {
    const Schema::Parameter& parameter = schema.outputs[position];
    const bool given = position < wanted.size() && (*wanted[position] || parameter.variadic);
    if (!given && is_needed(parameter)) violate("presence of", parameter.name);
  }
  for (const Attribute& given : node.attributes) {
    const Schema::Property* property = schema.attribute(given.name);
    if (property == nullptr) violate("no such attribute as", given.name);
    if (property->alternative != given.value.index()) violate("type of", given.name);
  }
  for (const Schema::Property& property : schema.attributes) {
    if (property.required && property.alternative != std::variant_npos &&
        attribute(property.name) == nullptr) {
      violate("presence of", property.name);
    }
  }
}

void Binding::violate(std::string_view name, std::string_view subject) const {
  throw Violation(node.op->name, subject.empty() ? std::string(name) : fmt::format("{} {}", name, subject));
}

void Binding::require(std::string_view name, std::string_view subject, Condition condition) {
  if (condition.truth.is_known()) {
    if (!*condition) violate(name, subject);
  } else if (breaks_here()) {
    problem->constrain(!condition);
    problem->seal();
  } else {
    problem->constrain(condition);
  }
}

bool Binding::breaks_here() {
  if (!break_at_ || (*break_at_)-- != 0) return false;
  broken_ = true;
  return true;
}

int Binding::position_of(Slot slot) const {
  if (slot.index < 0) return schema.input_position(slot.name);
  return schema.input(slot.index) == nullptr ? -1 : slot.index;
}

Argument& Binding::argument(int position) {
  if (position >= std::ssize(inputs)) inputs.resize(position + 1, {generating() ? kOpen : kOmitted});
  return inputs[position];
}

TypeSet Binding::allowed_types(const Schema::Parameter& parameter) const {
  const DType bound = types_.at(parameter.variable);
  return bound == DType::none || parameter.mixed_types ? schema.variables[parameter.variable]
                                                       : TypeSet{bound};
}

void Binding::bind(const Schema::Parameter& parameter, DType type) {
  if (!allowed_types(parameter).contains(type)) violate("type of", parameter.name);
  if (parameter.mixed_types || types_.at(parameter.variable) == type) return;
  types_.at(parameter.variable) = type;
  update_precision();
}

void Binding::update_precision() {
  const auto computes_in = [&](const Schema::Parameter& parameter) {
    const DType type = types_.at(parameter.variable);
    return is_float(type) && info(type).bits >= 16 ? type : DType::none;
  };
  DType type = computes_in(schema.outputs[0]);
  for (size_t i = 0; type == DType::none && i < schema.inputs.size(); ++i)
    type = computes_in(schema.inputs[i]);
  if (type == DType::none || type == working_type_) return;
  working_type_ = type;
  working_.emplace(type);
}

DType Binding::draw_type(int position) {
  const Schema::Parameter& parameter = *schema.input(position);
  TypeSet types = allowed_types(parameter);
  for (const auto& [preferred_at, preferred] : preferred_types) {
    if (preferred_at == position) types = types & preferred;
  }
  if (types.empty()) throw Unsolved();
  const DType type = supplier->wish_type(types);
  bind(parameter, type);
  return type;
}

Sym Binding::new_size(int64_t wish) {
  return problem->variable({wish == 0 ? style().least_size : 1, style().max_elements}, wish);
}

const AttributeValue* Binding::attribute(std::string_view name) const {
  const std::span<const Attribute> all = generating() ? drawn : node.attributes;
  const auto found = std::ranges::find(all, name, &Attribute::name);
  return found == all.end() ? nullptr : &found->value;
}

bool Binding::is_present(std::string_view name, int position, double chance) {
  bool needed = false;
  if (position >= 0) {
    if (const OperandId id = argument(position).id; id != kOpen) return id != kOmitted;
    name = schema.input(position)->name;
    needed = !schema.input(position)->optional;
  } else {
    const Schema::Property* property = schema.attribute(name);
    if (property == nullptr) return false;
    if (attribute(name) != nullptr) return true;
    if (!generating()) return false;
    needed = property->required;
  }
  const auto decided = std::ranges::find(decided_, name, &std::pair<std::string_view, bool>::first);
  if (decided != decided_.end()) return decided->second;
  return decided_.emplace_back(name, needed || (!node.plain && random().chance(chance))).second;
}

void Binding::spell(const PendingIntegers& integers) {
  Ints values = problem->values(integers.values);
  if (schema.attribute(integers.name) != nullptr) {
    drawn.push_back(
        {std::string(integers.name), integers.scalar ? AttributeValue(values[0]) : std::move(values)});
    return;
  }
  const int position = schema.input_position(integers.name);
  if (position < 0) violate("no such attribute as", integers.name);
  const bool needs_int64 =
      std::ranges::any_of(values, [](int64_t v) { return v != static_cast<int32_t>(v); });
  if (needs_int64) preferred_types.emplace_back(position, TypeSet{DType::int64});
  const DType type = draw_type(position);
  const Tensor tensor =
      Tensor::from_integers(type, integers.scalar ? Shape{} : Shape{std::ssize(values)}, values);
  if (type != DType::int64 && tensor.reals() != std::vector<double>(values.begin(), values.end()))
    throw Unsolved();
  argument(position) = supplier->make_literal(tensor);
}

void Binding::give_values() {
  problem->solve();
  for (const PendingIntegers& integers : pending_integers) spell(integers);
  pending_integers.clear();
  if (!std::exchange(admitted_, true)) {
    uint64_t kernel = hash_combine(hash_text(node.op->name), schema.since);
    for (size_t i = 0; i < schema.variables.size(); ++i) {
      if (schema.variables[i].size() > 1) kernel = hash_combine(kernel, static_cast<uint64_t>(types_.at(i)));
    }
    if (!supplier->admit(kernel)) throw Unsolved();
  }
  for (PendingLeaf& leaf : pending_leaves) {
    if (const auto size = static_cast<double>(problem->value(leaf.values.indexed)); size != 0) {
      leaf.values.lo = std::max(leaf.values.lo, -size);
      leaf.values.hi = size - 1;
      if (leaf.out_of_range) {
        const double beyond = random().pick({0.0, 1.0, 1000.0, 1e9});
        leaf.values.lo = leaf.values.hi = random().chance(0.5) ? size + beyond : -size - 1 - beyond;
      }
    }
    argument(leaf.position) = supplier->make_leaf(leaf.type, problem->values(leaf.shape), leaf.values);
  }
  pending_leaves.clear();
}

void Binding::settle() {
  if (!generating()) return;
  give_values();
  if (broken_) throw Sealed();
}

void Binding::run() {
  Signature signature(*this);
  try {
    node.op->declare(signature);
    settle();
    if (break_at_) throw Unsolved();
  } catch (const Sealed&) {
    give_values();
    results.resize(std::max<size_t>(wanted.size(), 1));
    for (size_t i = 0; i < results.size(); ++i) {
      if (i == 0 || wanted[i] == true)
        results[i].type = supplier->wish_type(allowed_types(*schema.output(i)));
    }
  }
  finish();
}

void Binding::finish() {
  if (!generating()) {
    results.resize(wanted.size());
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (*wanted[i] && results[i].type == DType::none) violate("number of outputs");
    }
    return;
  }
  argument(std::max(static_cast<int>(schema.inputs.size()) - 1, 0));
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (inputs[position].id != kOpen) continue;
    if (is_needed(*schema.input(position))) violate("presence of", schema.input(position)->name);
    inputs[position].id = kOmitted;
  }
  if (results.empty()) throw Unsolved();
}

std::vector<Bounds> check_node(const Node& node) {
  Binding binding(node, nullptr, {});
  binding.run();
  return std::move(binding.results);
}

Completed complete_node(const Node& node, Supplier& supplier, std::optional<int> break_at) {
  Binding binding(node, &supplier, break_at);
  binding.run();
  return {std::move(binding.inputs), std::move(binding.drawn), std::move(binding.results)};
}

}  // namespace opsieve
