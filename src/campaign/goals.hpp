#pragma once

#include <array>
#include <memory>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/random.hpp"
#include "graph/case.hpp"
#include "run/coverage.hpp"

namespace opsieve {

/// A case that reached a comparison, and what was compared.
struct Lead {
  std::shared_ptr<const Case> content;
  Comparison comparison;
};

/// The comparisons with a constant that have never come out equal, each with a few small cases that reach it.
/// Not thread-safe.
class Goals {
 public:
  void take_in(size_t target, const Case& content, const Feedback& feedback);

  bool empty() const { return turns_.empty(); }
  /// A lead to the goal that has had the fewest tries. There must be a goal.
  Lead next(Random& random);

 private:
  struct Goal {
    int tries = 0;
    /// By the number that was seen: a case that moves it holds whatever it comes from.
    std::array<Lead, 4> leads;
  };

  /// Null if it is closed, or there is no room for it yet.
  Goal* open(uint64_t key);
  void close(uint64_t key);

  std::unordered_map<uint64_t, Goal> goals_;  ///< by target and site
  std::set<std::pair<int, uint64_t>> turns_;  ///< their tries and keys
  std::unordered_set<uint64_t> closed_;
  Random random_{0};
};

}  // namespace opsieve
