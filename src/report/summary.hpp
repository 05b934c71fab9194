#pragma once

#include "base/files.hpp"
#include "generate/reach.hpp"
#include "report/finding_folder.hpp"
#include "report/shard.hpp"

namespace opsieve {

/// One of several targets. Invalid cases are left out.
struct TargetTotals {
  Subject subject;
  int64_t cases = 0;
  int64_t failed = 0;
  int64_t unsupported = 0;
  double target_seconds = 0;
};

/// Of the cases that two targets both ran.
struct Agreement {
  int64_t both_pass = 0;
  int64_t both_fail = 0;
  int64_t only_first_fails = 0;
  int64_t only_second_fails = 0;
};

/// Of the last sitting that had a corpus.
struct CorpusTotals {
  int64_t cases = 0;
  int64_t features = 0;
  int64_t edges = 0;
  int64_t mutants = 0;
  std::string folder;  ///< absolute, or from the campaign's folder
};

/// The totals of a campaign, over all its sittings.
struct Summary {
  Subject subject;  ///< the first, if there are several
  /// Random; it tells what was fuzzed in this folder from all else. Empty if nothing was since a merge.
  std::string id;
  Shard shard;
  Strings parts;           ///< the merged campaigns that these totals include, as folders of DIR/parts
  Strings missing_shards;  ///< among those, as "2/4"
  /// By seed, the index of the next case within a shard, so that going on repeats nothing.
  std::map<uint64_t, uint64_t> next_case;
  int64_t cases = 0;  ///< distinct models judged
  int64_t executions = 0;
  int64_t unsupported = 0;
  int64_t nodes = 0;
  int64_t invalid_cases = 0;  ///< invalid on purpose, and not among `cases`
  int64_t elements = 0;       ///< in outputs
  int64_t narrow_elements = 0;
  double seconds = 0;
  double target_seconds = 0;
  double triage_seconds = 0;
  /// By broken rule, the invalid models that ran without complaint. These are not findings.
  std::map<std::string, int64_t> accepted_invalid;
  /// How the jobs of valid and of invalid cases ended, by name_of(Status).
  std::map<std::string, int64_t> statuses;
  std::map<std::string, int64_t> invalid_statuses;
  Reach reach;
  std::optional<CorpusTotals> corpus;
  /// All that could have been reached, to tell what never was.
  std::vector<std::string> operators_in_scope;
  std::vector<std::string> patterns_in_scope;

  // Only with several targets.
  std::vector<TargetTotals> targets;
  std::vector<Agreement> agreement;  ///< per pair: (0, 1), (0, 2), ... (1, 2), ...
  int64_t failed_by_all = 0;         ///< cases that two or more failed and none passed
};

/// By the ID of a finding, the cases that showed it.
using Counts = std::map<std::string, int64_t>;

/// Adds the counts of a campaign against the same targets; with -1 for `times`, takes them away.
void add_counts(Summary& total, const Summary& more, int64_t times);

std::vector<Subject> subjects_of(const Summary& summary);
/// The target that the finding is about.
const Subject& subject_of(const Summary& summary, const Finding& finding);
/// The labels of the two targets of each entry of Summary::agreement.
std::vector<std::pair<std::string, std::string>> label_pairs(const Summary& summary);

/// The share of output elements whose bounds were narrow enough to matter; see Survey::narrow.
double judged_share(const Summary& summary);

/// A failed model counts against the node that is blamed for it, which only the findings know.
Reach reach_with_failures(Reach reach, const std::vector<Finding>& findings);

/// Writes DIR/summary.json atomically.
void write_summary(const Path& folder, Summary summary, const std::vector<Finding>& findings);
/// The same for a merged part, whose findings are only counted.
void write_summary(const Path& folder, const Summary& summary, const Counts& counts);
/// None if the folder holds no campaign.
Counts read_counts(const Path& folder);
/// Nothing if the folder holds no campaign. Throws Invalid.
std::optional<Summary> read_summary(const Path& folder);

}  // namespace opsieve
