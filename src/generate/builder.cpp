#include "generate/builder.hpp"

#include <algorithm>

#include "generate/leaves.hpp"
#include "ops/evaluate.hpp"
#include "ops/rewrites.hpp"

namespace opsieve {
namespace {

/// Looking at a few tensors only keeps the time per node the same in a graph of any size.
constexpr int kCandidates = 12;
/// Looking on costs far less than drawing the node again.
constexpr int kRoundsToConnect = 3;

/// `parameters` less the omitted ones at the end, which are sometimes kept where the schema allows.
void trim(std::vector<OperandId>& ids, const std::vector<Schema::Parameter>& parameters, Random& random) {
  if (!parameters.empty() && !parameters.back().variadic && random.chance(weights::kTrailingEmpty)) return;
  while (!ids.empty() && ids.back() == kOmitted) ids.pop_back();
}

/// ONNX's shape inference takes an unknown rank for 0 in places, and then rejects a valid model. So the last
/// node's results are declared, with unknown sizes, where their ranks may hang on what only a run shows.
void declare_hidden_ranks(Graph& graph) {
  const Operation& operation = graph.operations.back();
  const auto is_run_time_parameter = [&](OperandId id) {
    const Operand& operand = graph.operands[id];
    return operand.lifetime != Lifetime::constant &&
           (operand.type == DType::int64 || operand.type == DType::int32) && operand.shape.size() <= 1;
  };
  const bool hidden = !operation.bodies.empty() || operation.op == "Squeeze" ||
                      std::ranges::any_of(operation.inputs, is_run_time_parameter);
  // Attention's inference goes wrong on any input of unknown rank, and some operators have no inference.
  if (!hidden && operation.op != "Attention") return;
  const auto declare = [&](OperandId id) {
    Operand& operand = graph.operands[id];
    if (operand.is_computed()) operand.dim_names.assign(operand.shape.size(), "?");
  };
  std::ranges::for_each(operation.outputs, declare);
  if (operation.op == "Attention") std::ranges::for_each(operation.inputs, declare);
}

}  // namespace

Builder::Builder(const Mix& mix, Random& random, Steering& steering)
    : mix_(mix), random_(random), steering_(steering) {
  content_.opset = mix.opset;
  content_.main.operands.reserve((4 * mix.nodes) + 8);
  content_.main.operations.reserve(mix.nodes);
}

Builder::Mark Builder::mark() const {
  return {values_.size(), kernels_.size(), content_.main.inputs.size(), pool_.size(),
          content_.referenced.size()};
}

void Builder::rewind(const Mark& mark) {
  content_.main.operands.resize(mark.operands);
  content_.main.operations.resize(mark.operations);
  content_.main.inputs.resize(mark.inputs);
  values_.resize(mark.operands);
  surveys_.resize(mark.operands);
  exposures_.resize(mark.operands);
  kernels_.resize(mark.operations);
  pool_.resize(mark.pool);
  content_.referenced.resize(mark.subgraphs);
}

OperandId Builder::add_operand(Operand operand, Bounds bounds) {
  values_.push_back(std::move(bounds));
  surveys_.emplace_back();
  exposures_.emplace_back();
  return content_.main.add(std::move(operand));
}

const Survey& Builder::survey_of(OperandId id) {
  if (!surveys_[id]) surveys_[id] = survey(values_[id]);
  return *surveys_[id];
}

std::vector<Bounds> Builder::take_values() {
  return {std::move_iterator(values_.begin()), std::move_iterator(values_.end())};
}

Argument Builder::add_leaf(DType type, Shape shape, Buffer buffer, Lifetime lifetime) {
  if (mix_.depth > 0) lifetime = Lifetime::constant;
  Bounds bounds(materialize(buffer, type, shape));
  const OperandId id = add_operand({type, std::move(shape), lifetime, std::move(buffer)}, std::move(bounds));
  return {id, &values_[id]};
}

OperandId Builder::add_input(Bounds bounds) {
  Operand operand{bounds.type, bounds.shape, Lifetime::input};
  return pool_.emplace_back(add_operand(std::move(operand), std::move(bounds)));
}

OperandId Builder::add_subgraph(Case inner) {
  const auto offset = static_cast<int>(content_.referenced.size());
  inner.referenced.push_back(std::move(inner.main));
  for (Graph& graph : inner.referenced) {
    for (Operand& operand : graph.operands)
      operand.subgraph += operand.lifetime == Lifetime::subgraph ? offset : 0;
    content_.referenced.push_back(std::move(graph));
  }
  return add_operand(
      {.lifetime = Lifetime::subgraph, .subgraph = static_cast<int>(content_.referenced.size()) - 1}, {});
}

Argument Builder::make_leaf(DType type, Shape shape, const Values& values) {
  // A node of constants alone is folded away before any kernel that matters sees it.
  const bool first = !connected_ && !std::exchange(has_leaf_, true);
  const double constant = first ? weights::kFirstLeafConstant
                                : (values.parameter ? 1 - mix_.run_time_parameter : mix_.constant_leaf);
  const Lifetime lifetime = random_.chance(constant) ? Lifetime::constant : Lifetime::input;
  const Argument leaf =
      add_leaf(type, std::move(shape), draw_buffer(type, values, mix_, random_), leaves_.value_or(lifetime));
  pool_.push_back(leaf.id);
  return leaf;
}

Argument Builder::make_literal(Tensor tensor) {
  const DType type = tensor.type;
  Shape shape = tensor.shape;
  const Lifetime lifetime = random_.chance(mix_.run_time_parameter) ? Lifetime::input : Lifetime::constant;
  return add_leaf(type, std::move(shape), literal(std::move(tensor)), leaves_.value_or(lifetime));
}

bool Builder::suits(OperandId id, const Wanted& wanted) {
  const Bounds& bounds = values_[id];
  if (!wanted.types.contains(bounds.type) || bounds.rank() < wanted.ranks.lo ||
      bounds.rank() > wanted.ranks.hi)
    return false;
  const Values& values = wanted.values;
  if (!values.indexed.is_known()) return false;
  const auto size = static_cast<double>(*values.indexed);
  const double lo = size == 0 ? values.lo : std::max(values.lo, -size);
  const double hi = size == 0 ? values.hi : size - 1;
  const bool strict = values.strict || !is_float(bounds.type);
  if ((lo > -kInf || hi < kInf || values.nonzero || values.strict) && (strict || mix_.planted == 0)) {
    const Survey& found = survey_of(id);
    if (found.lo < lo || found.hi > hi || (values.nonzero && found.has_zero) || found.special > 0)
      return false;
  }
  return wanted.fits(bounds.shape);
}

std::optional<Argument> Builder::offer(const Wanted& wanted) {
  if (leaves_) {
    if (reads_ == kOpen || connected_ || wanted.values.parameter || !suits(reads_, wanted)) return {};
    connected_ = true;
    return Argument{reads_, &values_[reads_]};
  }
  const bool anchor = !connected_ && !wanted.values.parameter;
  const double chance = wanted.values.parameter ? weights::kComputedWeight : mix_.shared_operand;
  if (pool_.empty() || (anchor ? !must_connect_ && random_.chance(0.5) : !random_.chance(chance))) return {};
  size_t back = 0;
  for (int i = 0; i < kCandidates * (anchor && must_connect_ ? kRoundsToConnect : 1); ++i) {
    if (i % kCandidates == 0) back = 0;
    // Mostly the latest tensors, which makes chains; sometimes any, which makes long-lived ones.
    const bool recent = back < pool_.size() && random_.chance(anchor ? 0.8 : 0.5);
    const OperandId id = recent ? pool_[pool_.size() - ++back] : random_.pick(pool_);
    // A subgraph's inputs were computed outside it.
    const bool computed = content_.main.operands[id].is_computed() ||
                          (mix_.depth > 0 && content_.main.operands[id].lifetime == Lifetime::input);
    if (anchor && !computed && !random_.chance(0.15)) continue;
    // Without this, graphs would dwindle to a few elements after their first reduction.
    if (anchor && values_[id].size() * 16 < mix_.style.max_elements && random_.chance(0.7)) continue;
    if (!suits(id, wanted)) continue;
    connected_ = connected_ || computed || anchor;
    return Argument{id, &values_[id]};
  }
  return {};
}

std::optional<Argument> Builder::find(const Wanted& wanted) {
  connected_ = false;
  must_connect_ = true;
  const std::optional<Argument> found = offer(wanted);
  return found && content_.main.operands[found->id].lifetime != Lifetime::constant ? found : std::nullopt;
}

DType Builder::wish_type(TypeSet allowed) {
  if (allowed.contains(mix_.type) && random_.chance(weights::kOwnType)) return mix_.type;
  // Indices and conditions have their types whatever the user asked for.
  const TypeSet asked = allowed & mix_.allowed_types;
  if (!asked.empty()) return draw_type(asked, random_);
  const TypeSet usual = allowed & TypeSet{DType::float32, DType::int32, DType::int64, DType::uint8};
  return draw_type(usual.empty() ? allowed : usual, random_);
}

int Builder::wish_rank(Range allowed) { return draw_rank(allowed, random_); }
Shape Builder::wish_shape(int rank) { return draw_shape(rank, mix_, random_); }
int64_t Builder::wish_size() { return draw_size(mix_, random_); }

bool Builder::admit(uint64_t kernel) {
  kernel_ = kernel;
  stood_apart_ = must_connect_ && !connected_ && !may_stand_apart_;
  return !stood_apart_ && steering_.admit(kernel, random_);
}

bool Builder::is_within_size(OperandId id) const {
  const Bounds& bounds = values_[id];
  if (bounds.size() > 0) return bounds.size() <= mix_.style.max_elements;
  return mix_.style.least_size == 0 && has_room_for(bounds.shape, mix_.style.max_elements);
}

bool Builder::is_worth_judging(OperandId id) {
  const Bounds& bounds = values_[id];
  if (!is_within_size(id)) return false;
  if (bounds.size() == 0) return true;
  const Survey& found = survey_of(id);
  const auto count = static_cast<double>(bounds.size());
  if (mix_.planted == 0)
    return found.special == 0 && static_cast<double>(found.narrow) >= weights::kNarrowShare * count;
  // A tensor that is all NaN would leave the rest of the graph nothing to get wrong.
  if (found.special == bounds.size() && node_count() < mix_.nodes && random_.chance(0.8)) return false;
  return static_cast<double>(found.narrow) >= weights::kNarrowShareWithSpecials * count;
}

bool Builder::append(const Draft& draft, Completed completed) {
  const Schema& schema = *draft.op->schema(mix_.opset);
  const TypeSet asked = schema.variables[schema.outputs[0].variable] & mix_.allowed_types;
  const DType made = completed.results[0].type;
  if (made != DType::none && !asked.empty() && !asked.contains(made)) return false;
  Operation operation{.op = std::string(draft.op->name), .attributes = std::move(completed.attributes)};
  for (const Argument& argument : completed.inputs) operation.inputs.push_back(argument.id);
  const size_t first_result = values_.size();
  for (Bounds& result : completed.results) {
    const DType type = result.type;
    Operand operand{type, result.shape};
    operation.outputs.push_back(type == DType::none ? kOmitted
                                                    : add_operand(std::move(operand), std::move(result)));
  }
  const size_t end = values_.size();
  trim(operation.inputs, schema.inputs, random_);
  while (!operation.outputs.empty() && operation.outputs.back() == kOmitted) operation.outputs.pop_back();
  push(std::move(operation));
  if (draft.break_at) return true;
  if (const Operation& added = content_.main.operations.back(); added.inputs.size() >= 2) {
    allow_rewrites(mix_.opset, content_.main, added, values_[added.inputs[0]], values_[added.inputs[1]],
                   values_[added.outputs[0]]);
  }
  return accept_results(first_result, end, draft.interior);
}

void Builder::push(Operation operation) {
  for (auto* ids : {&operation.inputs, &operation.outputs}) {
    for (OperandId& id : *ids) {
      if (id == kOmitted) id = add_operand({.lifetime = Lifetime::omitted}, {});
    }
  }
  content_.main.operations.push_back(std::move(operation));
  kernels_.push_back(kernel_);
}

bool Builder::try_offer_later(OperandId id) {
  if (!is_worth_judging(id)) return false;
  pool_.push_back(id);
  return true;
}

bool Builder::accept_results(size_t first, size_t end, bool interior) {
  declare_hidden_ranks(content_.main);
  // The first result goes in last, to be the likeliest next input.
  for (auto id = static_cast<OperandId>(end); id-- > static_cast<OperandId>(first);) {
    if (!(interior ? is_within_size(id) : try_offer_later(id))) return false;
  }
  return end > first &&
         steering_.keep(content_, [&](OperandId id) -> const Bounds& { return values_[id]; }, random_);
}

bool Builder::attempt(FunctionRef<bool()> add) {
  const Mark before = mark();
  bool added = false;
  try {
    added = add();
  } catch (const Invalid&) {
    added = false;
  } catch (const Unsupported&) {
    added = false;
  }
  if (!added) rewind(before);
  return added;
}

bool Builder::try_add_whole(Operation operation, int outputs) {
  kernel_ = hash_text(operation.op);
  for (const OperandId id : operation.inputs) {
    if (id >= 0) kernel_ = hash_combine(kernel_, static_cast<uint64_t>(values_[id].type));
  }
  if (!steering_.admit(kernel_, random_)) return false;
  return attempt([&] {
    const size_t first = values_.size();
    for (int i = 0; i < outputs; ++i) operation.outputs.push_back(add_operand({}, {}));
    push(std::move(operation));
    Graph& graph = content_.main;
    std::vector<Bounds> results = evaluate_operation(
        content_, graph, graph.operations.back(), [&](OperandId id) -> const Bounds& { return values_[id]; });
    for (int i = 0; i < outputs; ++i) {
      graph.operands[first + i] = {results[i].type, results[i].shape};
      values_[first + i] = std::move(results[i]);
    }
    return accept_results(first, first + outputs);
  });
}

bool Builder::try_add(const Draft& draft) {
  if (draft.op->schema(mix_.opset) == nullptr) return false;
  Node node{.op = draft.op,
            .opset = mix_.opset,
            .attributes = draft.attributes,
            .outputs = std::vector<bool>(draft.outputs, true),
            .plain = draft.plain};
  connected_ = has_leaf_ = stood_apart_ = false;
  may_stand_apart_ = draft.may_stand_apart;
  must_connect_ = draft.connected || draft.reads != kOpen;
  reads_ = draft.reads;
  for (const OperandId id : draft.inputs) {
    node.inputs.push_back({id, id < 0 ? nullptr : &values_[id]});
    connected_ = connected_ || (id >= 0 && content_.main.operands[id].lifetime != Lifetime::constant);
  }
  leaves_ = draft.leaves;
  const bool added = attempt([&] { return append(draft, complete_node(node, *this, draft.break_at)); });
  leaves_.reset();
  return added;
}

}  // namespace opsieve
