#include "campaign/features.hpp"

#include "base/random.hpp"
#include "run/coverage_sites.hpp"

namespace opsieve {
namespace {

/// Far past any real target, so that one which tells noise cannot use up our memory.
constexpr size_t kMostFeatures = 1 << 23;

}  // namespace

bool Features::add(size_t target, const Feedback& feedback, std::span<const Form> forms) {
  const size_t before = seen_.size();
  if (before > kMostFeatures) return false;
  const uint64_t own = uint64_t{target} << 32;
  for (const Feature feature : feedback.features) {
    if (is_miss(feature)) continue;
    seen_.insert(own | feature);
    if ((feature & kFactBit) == 0) edges_.insert(own | (feature >> kBucketBits));
  }
  if (feedback.counters > 0) return seen_.size() > before;
  for (const Form& form : forms) {
    const uint64_t op = hash_combine(target, form.op);
    for (const Fact fact : form.facts()) seen_.insert(hash_combine(op, fact));
  }
  return seen_.size() > before;
}

}  // namespace opsieve
