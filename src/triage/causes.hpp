#pragma once

#include "triage/finding.hpp"

namespace opsieve {

struct Cause {
  Finding finding;
  /// False if time ran out first. The case is then only as small as it had become, and the ID is a rough one.
  bool settled = false;
  /// The case did not fail again.
  bool unrepeated = false;
  /// What looked like a hang ended within the timeout, so there is no finding.
  bool dismissed = false;
};

/// Shrinks and blames one failure, and names its cause. It gives what it has when `seconds` are up, or the
/// worker is interrupted. The worker must be idle.
Cause investigate(Worker& worker, const Case& content, const Failure& failure, double seconds);

/// For a case whose settings are unknown: runs it in each configuration, then with threads, until it fails.
/// It is unsupported only if it is so in all.
Verdict find_failure(Worker& worker, Trial& trial);

/// For a failure that may hang on what its worker had run before. It is shrunk with a new process for every
/// step, together with the few cases of `history` that it needs. Nothing if no new process fails so.
std::optional<Cause> investigate_with_history(Worker& worker, const Case& content, const Failure& failure,
                                              const History& history, double seconds);

/// A failure as it is, under an ID that comes from its symptom alone.
Cause unshrunk(Case content, Failure failure);

}  // namespace opsieve
