#pragma once

#include <cstdint>

namespace opsieve {

/// One of several campaigns that share no case.
struct Shard {
  static constexpr int kMost = 1 << 20;

  int index = 0;
  int count = 1;  ///< 0 if the scheduler does not say

  /// Each shard has a stretch of the indices of cases to itself.
  uint64_t first_case() const { return static_cast<uint64_t>(index) << 40; }
  int64_t share_of(int64_t cases) const {
    return count == 0 ? cases : (cases / count) + (index < cases % count ? 1 : 0);
  }
  bool operator==(const Shard&) const = default;
};

}  // namespace opsieve
