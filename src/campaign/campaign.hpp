#pragma once

#include <atomic>
#include <functional>
#include <set>

#include "generate/options.hpp"
#include "report/summary.hpp"

namespace opsieve {

struct NamedTarget {
  std::string label;  ///< tells it from the campaign's other targets; empty if there are none
  TargetSpec spec;
};

struct BreedOptions {
  Path corpus;  ///< empty for a campaign without guidance
  /// The share of the cases that are mutants. By default it follows which kind has lately reached more.
  std::optional<double> mutants;
  double raw = 0;                                   ///< the share of those that are malformed
  std::function<void(const std::string&)> skipped;  ///< hears of a file that cannot be read
};

struct CampaignOptions {
  std::vector<NamedTarget> targets;
  GenerateOptions generate;
  Strings sizes;  ///< the size classes to draw from; none means the usual ones, as far as they can be had
  std::optional<int64_t> most_elements;  ///< in a tensor of a large case
  BreedOptions breed;
  Path folder;
  Shard shard;
  // It ends at whichever limit comes first.
  std::optional<double> seconds;
  std::optional<int64_t> cases;  ///< of this shard
  int jobs = 1;
  int cores = 1;  ///< that the process may use
};

/// Of this sitting alone.
struct Progress {
  double seconds = 0;
  int64_t cases = 0;
  int64_t executions = 0;
  int64_t unsupported = 0;
  size_t findings = 0;    ///< of the whole campaign
  std::string last_lack;  ///< what a target said of the last unsupported model, until one is judged
};

/// Never called from two threads at once.
struct Observer {
  std::function<void(const std::vector<Subject>&)> started;
  std::function<void(const Progress&)> progressed;  ///< a few times a second
  std::function<void(const Finding&)> found;
  /// A finding turned out to be a special case of another, and has moved to DIR/superseded.
  std::function<void(const std::string& id)> superseded;
};

struct CampaignResult {
  Progress progress;
  Summary summary;
  std::vector<Finding> findings;
  std::set<std::string> seen;  ///< the IDs of the findings that showed in this sitting
};

/// Fuzzes until a limit is reached or `stop` is set, going on with any campaign that the folder holds.
/// Throws Invalid or TargetError.
CampaignResult run_campaign(const CampaignOptions& options, const Observer& observer,
                            const std::atomic<bool>& stop);

}  // namespace opsieve
