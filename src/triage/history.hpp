#pragma once

#include "triage/finding.hpp"

// A target keeps state from one model to the next: caches, pools, a damaged heap.
namespace opsieve {

/// A failure that needs more cases than this comes of wear, and the last is no more to blame than the others.
constexpr size_t kLongHistory = 4;

/// While it lives, each run of the worker has a new process, which first runs these cases.
class Prelude {
 public:
  Prelude(Worker& worker, const History& history);
  Prelude(const Prelude&) = delete;
  Prelude& operator=(const Prelude&) = delete;
  ~Prelude() { worker_.set_prelude({}); }

 private:
  Worker& worker_;
};

/// Whether a new process fails so on the case, once it has run `history`.
bool fails_after(Worker& worker, const History& history, const Case& content, const Failure& failure);

/// As few and as small cases of `history` as a new process needs to fail so, or as could be found in
/// `seconds`. Nothing if all of them are not enough.
std::optional<History> needed_history(Worker& worker, const Case& content, const Failure& failure,
                                      History history, double seconds);

}  // namespace opsieve
