#pragma once

#include <deque>
#include <mutex>

#include "triage/finding.hpp"

namespace opsieve {

/// A failure that waits to be investigated.
struct Waiting {
  Case content;
  Failure failure;
  double found_at = 0;
  size_t catalog_version = 0;  ///< when it was last compared with the known causes
  double seconds = 2;    ///< for the next try at it; doubled each time, so that a hard one holds up no other
  bool counted = false;  ///< under a known cause: it is only a second look
  History history;       ///< of its worker
};

/// Hands out failures no faster than fuzzing can afford, and drops none of an unknown cause. Thread-safe.
class Backlog {
 public:
  /// With no time limit each is handed out at once: the campaign then does not depend on the clock.
  /// `jobs` is a share of the threads where several targets have a backlog each.
  Backlog(std::optional<double> seconds, double jobs);

  void push(Waiting waiting);
  /// The next that there is time for. `now` is in seconds since the start.
  std::optional<Waiting> pop(double now);
  /// All those of unknown causes.
  std::deque<Waiting> take_unknown();
  /// The next of an unknown cause, whatever the time.
  std::optional<Waiting> pop_unknown();

  /// Whether so few wait that there is room for more, and for their histories.
  bool is_short() const;

  /// Counts time that went into triage.
  void charge(double seconds, bool second_look = false);
  double seconds_spent() const;

 private:
  /// A line of failures that knows how much memory they hold.
  struct Queue {
    std::deque<Waiting> items;
    size_t bytes = 0;

    std::optional<Waiting> take_first();
  };

  const bool paced_;
  const double jobs_;
  const double catch_up_from_;
  const double most_saved_;
  mutable std::mutex mutex_;
  Queue unknown_;
  Queue second_looks_;
  // The seconds that may be spent now on either kind.
  double for_unknown_ = most_saved_;
  double for_second_looks_ = 0;
  double paid_until_ = 0;
  double spent_ = 0;
};

}  // namespace opsieve
