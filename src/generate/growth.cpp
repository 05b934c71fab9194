#include "generate/growth.hpp"

namespace opsieve {
namespace {

constexpr int kTriesPerOperator = 3;
// Counted in operators, for one node.
constexpr int kTriesWithinMix = 3;
constexpr int kTriesConnected = 6;
constexpr int kTriesInAll = 16;

}  // namespace

bool add_node(Builder& builder, const Scope& scope) {
  const Mix& mix = builder.mix();
  Random& random = builder.random();
  for (int attempt = 0; attempt < kTriesInAll; ++attempt) {
    const bool own = attempt < kTriesWithinMix && !mix.operators.empty();
    Draft draft{.op = own ? random.pick(mix.operators) : &scope.draw_operator(mix, random)};
    if (draft.op->has_bodies()) {
      if (try_add_control_flow(builder, scope, *draft.op)) return true;
      continue;
    }
    // A demanding operator may have tensors of its own, or it would seldom appear.
    draft.may_stand_apart = random.chance(0.5);
    for (int again = 1; again <= kTriesPerOperator; ++again) {
      draft.connected = !builder.pool().empty() && attempt < kTriesConnected &&
                        (again < kTriesPerOperator || !draft.may_stand_apart);
      if (builder.try_add(draft)) return true;
      if (builder.stood_apart()) break;
    }
  }
  return false;
}

}  // namespace opsieve
