#pragma once

#include <memory>

#include "run/outcome.hpp"
#include "run/target.hpp"

namespace opsieve {

namespace wire {
struct Coverage;
}

/// A target in a process of its own, which is replaced after a crash, a hang or a blow-up, and which dies
/// with ours. Not thread-safe: give each thread its own Worker.
class Worker {
 public:
  /// Waits until the target has started. Throws Invalid for an unknown target, TargetError if it won't start.
  explicit Worker(TargetSpec spec);
  Worker(Worker&&) noexcept;
  Worker& operator=(Worker&&) noexcept;
  ~Worker();

  const TargetSpec& spec() const;
  const TargetInfo& info() const;

  /// For run/coverage.hpp.
  wire::Coverage& coverage();

  /// Changes TargetSpec::timeout_seconds.
  void set_timeout(double seconds);

  /// Copies the job, starts it and returns at once, so that the caller can prepare the next.
  /// One job at a time: each submit is followed by one collect.
  /// A `hurried` job is given up as hung well before the timeout, if the target is usually quick.
  void submit(const Job& job, bool hurried = false);

  /// Waits for the submitted job. Throws Interrupted, or TargetError if the target can no longer start.
  Outcome collect();

  /// Submits and collects.
  Outcome run(const Job& job);

  /// While there is a list, even an empty one, each run() gets a new process, which first runs these jobs.
  void set_prelude(std::optional<std::vector<Job>> jobs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opsieve
