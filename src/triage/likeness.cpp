#include "triage/likeness.hpp"

#include <algorithm>

namespace opsieve {

bool Likeness::has(uint64_t key, Keys& keys, decltype(visit_form_traits) visit) const {
  if (!keys) {
    constexpr size_t kUsualTraits = 32;
    keys.emplace().reserve(kUsualTraits);
    visit(content_, operation_, value_of_, [&](const Trait& trait) { keys->push_back(trait.key()); });
  }
  return std::ranges::contains(*keys, key);
}

bool Likeness::fits(const Trigger::Part& part) {
  // A part that asks for nothing at all would match every operation.
  if (operation_.op != part.op && (part.op != kAnyOperator || part.needed.empty())) return false;
  const auto in_form = [&](uint64_t key) { return has(key, of_form_, visit_form_traits); };
  return std::ranges::none_of(part.excluded, in_form) && std::ranges::all_of(part.needed, [&](uint64_t key) {
           return in_form(key) || (part.needs_values && has(key, of_values_, visit_value_traits));
         });
}

}  // namespace opsieve
