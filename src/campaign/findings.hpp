#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "base/stopwatch.hpp"
#include "campaign/backlog.hpp"
#include "campaign/team.hpp"
#include "triage/catalog.hpp"
#include "triage/causes.hpp"

namespace opsieve {

/// Turns the failures of one target into findings, on disk and in memory. Thread-safe. Workers that are
/// passed in must be idle.
class Findings {
 public:
  /// Takes up what the folder holds. `announce` is told of each new finding, once that is whole on disk.
  Findings(const CampaignOptions& options, const Summary& earlier, size_t target, const Stopwatch& clock,
           std::function<void(const Finding&)> announce);

  /// Counts the failure under a known cause, or leaves it for work().
  void add(Worker& worker, const Case& content, const Failure& failure,
           const std::deque<Earlier>& history = {});
  /// Investigates the failures that there is time for.
  void work(Team& team);
  /// Once fuzzing is over: investigates what is left, for a short while.
  void finish(Team& team);
  /// After that: stores what is still left in DIR/unshrunk, and reports one case of each symptom as it is.
  void shelve();

  /// The IDs of findings that have given way to others, and whose folders are still in their place.
  Strings superseded() const;
  /// Moves the folder of one of those to DIR/superseded. False for any other ID.
  bool retire(const std::string& id);

  /// For Steering::keep.
  bool keep(const Case& content, ValueOf value_of, Random& random) {
    return catalog_.keep(content, value_of, random);
  }

  /// The gravest first.
  std::vector<Finding> all() const;
  size_t size() const;
  /// The IDs of those that have shown since the constructor ran.
  std::set<std::string> seen() const;
  double seconds_spent() const { return backlog_.seconds_spent(); }

 private:
  /// False if a known cause accounts for it.
  bool is_unknown(Worker& worker, Waiting& waiting);
  /// Learns again the stored causes that the target still has.
  void recall(Worker& worker);
  /// Adds one of the failures that an earlier sitting has shelved. False if none is left.
  bool take_up_one(Worker& worker);
  bool is_unshrunk(std::string_view id) const;
  bool is_late() const;
  void investigate_one(Team& team, Waiting waiting);
  /// Makes sure that a new cause does not hang on what else the worker has run.
  void try_in_new_process(Worker& worker, const Waiting& waiting, Cause& cause) const;
  bool may_be_innocent(const Finding& finding) const;
  double seconds_left() const;
  /// Puts the target's label before the ID, so that IDs of several targets cannot collide.
  void claim(Finding& finding) const;
  std::string labelled(const std::string& id) const;
  std::vector<Path> shelved() const;
  Path shelf() const { return options_.folder / "unshrunk" / subject_.label; }
  void file(Finding finding, const Catalog::Entered& entered);
  void count(const std::string& id);
  void remove(const std::string& id);

  const CampaignOptions& options_;
  const size_t target_;
  const Subject subject_;
  const double earlier_seconds_;
  const Stopwatch& clock_;
  std::function<void(const Finding&)> announce_;
  Catalog catalog_;
  Backlog backlog_;

  mutable std::mutex mutex_;
  std::vector<Finding> findings_;
  std::set<std::string> earlier_;  ///< the IDs that the folder held, which stay whatever is learnt now
  std::set<std::string> seen_;
  std::vector<Finding> to_recall_;
  Strings superseded_;
  std::vector<Waiting> unfinished_;
  std::vector<Path> to_take_up_;
  std::vector<Path> taken_up_;
};

}  // namespace opsieve
