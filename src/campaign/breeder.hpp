#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "base/stopwatch.hpp"
#include "campaign/campaign.hpp"
#include "campaign/corpus_folder.hpp"
#include "campaign/features.hpp"
#include "campaign/goals.hpp"
#include "generate/generator.hpp"

namespace opsieve {

/// A member of the corpus.
struct Parent {
  Case content;
  std::vector<Comparison> comparisons;
};

/// Where a case came from. A pursuit is a mutant of a lead to a goal.
enum class Descent : uint8_t { fresh, mutant, pursuit, stored };

/// Keeps the cases that reach something new, and makes further ones from them. Thread-safe.
class Breeder {
 public:
  Breeder(const BreedOptions& options, const Scope& scope);

  /// A case that is new in the corpus folder, a mutant, or a fresh one.
  Generated next(uint64_t index, Steering& steering, Descent& descent);

  /// Takes in what a case reached on each target that ran it to the end.
  void take_in(const Case& content, Descent descent, std::span<const Form> forms,
               std::span<const std::optional<Feedback>> feedback);

  CorpusTotals counts() const;

 private:
  /// A parent that is still owed mutants.
  struct Newcomer {
    std::shared_ptr<const Parent> parent;
    int credit = 0;
  };

  std::optional<Generated> next_stored();
  std::shared_ptr<const Parent> pick_parent(Random& random);
  void admit(Case content, std::vector<Comparison> comparisons, int credit);

  const BreedOptions options_;
  const Scope& scope_;

  mutable std::mutex mutex_;
  CorpusFolder folder_;
  std::deque<Path> unread_;
  Stopwatch since_listing_;
  double seconds_between_listings_ = 0;
  Features features_;
  Goals goals_;
  std::vector<std::shared_ptr<const Parent>> parents_;
  std::deque<Newcomer> newcomers_;
  // The share of the recent cases that reached new code.
  double fresh_yield_ = 0.1;
  double mutant_yield_ = 0.1;
  double pursuit_yield_ = 0.1;
  int64_t mutants_ = 0;
};

}  // namespace opsieve
