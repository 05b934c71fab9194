#pragma once

#include <mutex>

#include "campaign/source.hpp"

namespace opsieve {

/// What became of a case on one target.
struct Result {
  Verdict verdict;
  std::optional<int> lacking;  ///< if unsupported: the node that the target lacks, where that is known
};

/// A campaign's counts, on top of those that its folder holds. Thread-safe.
class Totals {
 public:
  /// Throws Invalid if the folder holds a campaign against other targets.
  Totals(const CampaignOptions& options, const std::vector<Subject>& subjects, const Scope& scope);

  /// Takes a result per target. False if the case is not among those judged: it is invalid on purpose, or no
  /// target supports it.
  bool count(const Prepared& prepared, std::span<const Result> results);

  Summary summary() const;
  /// Its counts of cases only.
  Progress progress() const;
  int64_t unsupported_in_a_row() const;

 private:
  void count_judged(const Prepared& prepared, std::span<const Result> results);
  void compare_targets(std::span<const Result> results);

  mutable std::mutex mutex_;
  Summary summary_;
  Progress progress_;
  int64_t unsupported_in_a_row_ = 0;
};

}  // namespace opsieve
