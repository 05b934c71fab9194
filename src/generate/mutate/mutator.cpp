#include "generate/mutate/mutator.hpp"

#include <algorithm>

#include "bounds/judged.hpp"
#include "generate/finish.hpp"
#include "generate/growth.hpp"
#include "generate/mutate/plan.hpp"
#include "graph/raw_fault.hpp"
#include "graph/validate.hpp"

namespace opsieve {
namespace {

constexpr int kTriesPerMutant = 6;
constexpr int kTriesPerEdit = 12;
/// Of a larger parent, a user's model say, a mutant takes one stretch.
constexpr int kUsualMostNodes = 12;
// A short stretch is quick, and less likely to hold a node that the target lacks or fails on.
constexpr double kShortStretch = 0.25;
constexpr int kMostNodesWhenShort = 2;
/// A parent with a single hint is there for its sake.
constexpr double kSingleHintFirst = 0.6;
constexpr int64_t kUsualElements = 1024;
constexpr int64_t kUsualMostElements = 8192;

/// Has the mix draw what is new in a mutant as the plan has it. False if the scope has nothing for the plan.
bool fit(Mix& mix, const Plan& plan, const Scope& scope, int64_t most_elements) {
  mix.opset = plan.opset;
  int64_t largest = 0;
  bool typed = false;
  for (const Operand& operand : plan.operands) {
    const int64_t count = element_count(operand.shape);
    largest = std::max(largest, count);
    if (count == 0) mix.style.least_size = 0;
    if (typed || !scope.has_operators(plan.opset, operand.type)) continue;
    mix.type = operand.type;
    typed = true;
  }
  mix.style.max_elements = std::min(std::max(kUsualElements, largest + (largest / 2)), most_elements);
  mix.operators.clear();
  mix.invalid = false;
  mix.exposed = 0;
  mix.quantized = plan.quantized && scope.allows_quantization();
  mix.symbolic = plan.symbolic && scope.options().format == ModelFormat::onnx;
  mix.reruns = std::max(plan.reruns, mix.symbolic ? 1 : 0);
  return scope.has_operators(mix.opset, mix.type);
}

std::optional<Generated> try_mutant(const Scope& scope, const Parents& parents, Random& random,
                                    Steering& steering) {
  const GenerateOptions& options = scope.options();
  const Range nodes =
      options.nodes.value_or(Range{1, options.format == ModelFormat::calls ? 1 : kUsualMostNodes});
  Mix mix = scope.draw_mix(random);
  // So most mutants are quick, and a few keep a parent's large tensors.
  const int64_t most_elements =
      std::min(std::max(mix.style.max_elements, kUsualMostElements), options.max_elements);
  mix.style.max_elements = most_elements;
  const bool opset_stays = parents.first.opset <= options.newest_opset && options.format == ModelFormat::onnx;
  Plan plan{.opset = opset_stays ? parents.first.opset : options.newest_opset, .reruns = mix.reruns};
  const int64_t stretch = random.chance(kShortStretch) ? random.between(1, kMostNodesWhenShort) : nodes.hi;
  plan.append(parents.first, static_cast<int>(std::clamp(stretch, nodes.lo, nodes.hi)), random);
  const auto apply = [&](Edit kind) {
    return edit(plan, kind, parents.second, parents.comparisons, mix, random);
  };
  int left = draw_weighted(weights::kEditsPerMutant, random);
  if (parents.crossover && apply(Edit::splice)) --left;
  // A number that the case lacks is often the default of an attribute that it leaves out.
  if (parents.comparisons.size() == 1 && random.chance(kSingleHintFirst) &&
      (apply(Edit::comparison) || apply(Edit::attribute)))
    --left;
  for (int attempt = 0; left > 0 && attempt < kTriesPerEdit; ++attempt) {
    if (apply(draw_weighted(weights::kEdits, random))) --left;
  }
  // What was spliced or inserted stays, and the oldest nodes go.
  plan.nodes.erase(plan.nodes.begin(), plan.nodes.end() - std::min(std::ssize(plan.nodes), nodes.hi));
  if (plan.opset > options.newest_opset || !fit(mix, plan, scope, most_elements)) return {};

  Builder builder(mix, random, steering);
  regrow(plan, scope, builder);
  if (builder.node_count() == 0) return {};
  while (builder.node_count() < nodes.lo) {
    if (!add_node(builder, scope)) return {};
  }

  std::optional<Generated> mutant = finish_case(builder, scope);
  if (!mutant) return {};
  if (options.format == ModelFormat::calls) validate(mutant->content);  // layouts may no longer fit
  Judged judged;
  judged.add(std::span(mutant->expected.outputs).first(1));
  if (judged.share() < weights::kNarrowShareWithSpecials) return {};
  return mutant;
}

}  // namespace

std::optional<Generated> mutate(const Scope& scope, const Parents& parents, Random& random,
                                Steering& steering) {
  for (int attempt = 0; attempt < kTriesPerMutant; ++attempt) {
    try {
      if (auto mutant = try_mutant(scope, parents, random, steering)) return mutant;
    } catch (const Invalid&) {      // NOLINT(bugprone-empty-catch): a parent may be anything
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  return {};
}

void make_raw(Generated& generated, Random& random) {
  Case& content = generated.content;
  // Lowering would put conversions between the operation and its operands.
  for (Operand& operand : content.main.operands) operand.quantization.reset();
  content.integer_kernels = false;

  const size_t kind = random.below(kRawFaultAttributes.size());
  const auto extreme =
      random.pick<int64_t>({-1, -2, INT32_MAX, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX, INT64_MIN});
  const int64_t value = random.chance(static_cast<RawFault>(kind) == RawFault::size ? 0.6 : 0.1)
                            ? extreme
                            : random.between(0, 30);
  Operation& operation = content.main.operations[random.below(content.main.operations.size())];
  operation.attributes.push_back({std::string(kRawFaultAttributes[kind]),
                                  Ints{random.between(0, 11), random.between(0, kMaxRank - 1), value}});
  declare_broken(generated, "Graph: " + std::string(kRawFaultAttributes[kind]));
}

Ints numbers_in(const Case& content) {
  Ints numbers{content.opset};
  for (const Operand& operand : content.main.operands) {
    if (!operand.is_leaf()) continue;
    numbers.append_range(operand.shape);
    numbers.push_back(std::ssize(operand.shape));
    numbers.push_back(static_cast<int64_t>(operand.type));
    if (is_parameter(operand)) numbers.append_range(values_of(operand).integers());
  }
  for (const Operation& operation : content.main.operations) {
    for (const Attribute& attribute : operation.attributes) {
      if (const auto* number = std::get_if<int64_t>(&attribute.value)) numbers.push_back(*number);
      if (const auto* list = std::get_if<Ints>(&attribute.value)) numbers.append_range(*list);
    }
  }
  return numbers;
}

}  // namespace opsieve
