#pragma once

#include "run/coverage_board.hpp"

// A job's features end with one miss for each of its comparisons, in their order. A miss is no progress: it
// names the site, the place in the target's code that compares with a constant.
namespace opsieve {

constexpr Feature kMissBit = 1U << 30;
/// For a comparison of two variables.
constexpr uint32_t kNoSite = 0;

constexpr Feature miss_at(uint32_t site) { return site | kMissBit; }
/// The fact that the site's comparison came out equal.
constexpr Feature hit_at(uint32_t site) { return site | kFactBit; }

constexpr bool is_miss(Feature feature) { return (feature & (kFactBit | kMissBit)) == kMissBit; }
constexpr uint32_t site_of(Feature feature) { return feature & (kMissBit - 1); }

}  // namespace opsieve
