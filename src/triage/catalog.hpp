#pragma once

#include <atomic>
#include <deque>
#include <shared_mutex>
#include <unordered_map>

#include "base/random.hpp"
#include "triage/cut.hpp"
#include "triage/finding.hpp"

namespace opsieve {

/// The causes that are known, and the operations in which to expect them. Thread-safe.
class Catalog {
 public:
  /// What became of a cause that was added.
  struct Entered {
    std::string id;  ///< under which it is to be counted
    bool is_new = false;
    Strings replaced;  ///< IDs that turned out to be special cases of the new one
  };
  Entered add(const Finding& finding);
  /// For a cause that an earlier sitting has filed: it keeps its ID, and takes no other's place.
  void restore(const Finding& finding);
  bool has(const std::string& id) const;

  /// What the known causes make of a failure.
  struct Recognized {
    std::string id;  ///< of the cause that accounts for it; empty if none does
    /// It is worth investigating all the same, if there is time: to learn more of the cause, or to find
    /// another that hides behind it.
    bool doubtful = false;
    /// If the case goes on failing without the operations that known causes lie in: what is left of it.
    std::optional<std::pair<Case, Failure>> rest;
  };
  /// Costs an evaluation and at most one run. The worker must be idle.
  Recognized recognize(Worker& worker, const Case& content, const Failure& failure);

  /// For Steering::keep: false, most of the time, for an operation that is likely to fail in a known way.
  bool keep(const Case& content, ValueOf value_of, Random& random);

  /// Grows with each change to what is known.
  size_t version() const;

 private:
  /// One trigger of a cause; a cause may have several.
  struct Known {
    std::string id;
    std::string family;
    std::string symptom;
    std::string broken;
    Fault fault = Fault::wrong_value;
    bool optimizer = false;
    Trigger trigger;
    std::atomic<int64_t> let_through = 0;  ///< operations that matched, and were kept
    std::atomic<int64_t> hits = 0;

    /// The share of matching operations that fail.
    double precision() const;
    double chance_to_keep() const;
  };

  void add_triggers(const Finding& finding, const std::string& id);
  const std::vector<Known*>& ending_in(const std::string& op) const;
  static Recognized credit(Known& known);
  Known* find_by_words(const Case& content, const Failure& failure);
  Known* find_matches(const Cutter& cutter, const Failure& failure, std::vector<bool>& kept);

  mutable std::shared_mutex mutex_;
  std::deque<Known> known_;
  std::unordered_map<std::string, std::vector<Known*>> by_last_operator_;
  std::vector<Known*> for_any_operator_;  ///< also in each of those lists
};

}  // namespace opsieve
