#include "campaign/merge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "campaign/folder_lock.hpp"
#include "cli/commands.hpp"

namespace opsieve {

Exit merge_command(const std::vector<Path>& folders, const Path& out, const GateFiles& files) {
  Gate gate(files);
  const FolderLock lock(out);
  const auto [summary, findings, lost_corpora] = unite(folders, out);
  for (const std::string& corpus : lost_corpora) say_skipped("the corpus " + corpus + " is not here");
  if (!summary.missing_shards.empty())
    fmt::print(stderr, "opsieve: missing shards: {}\n", fmt::join(summary.missing_shards, ", "));
  fmt::print("{} campaign{}: {} cases, {} executions, {} findings\nreport: {}\n", summary.parts.size(),
             summary.parts.size() == 1 ? "" : "s", summary.cases, summary.executions, findings.size(),
             (out / "report.html").string());
  gate.add(campaign_test(summary.cases));
  for (const std::string& shard : summary.missing_shards)
    gate.add({"shard " + shard, TestResult::error, "it is missing"});
  for (const Finding& finding : findings) gate.add(finding, subject_of(summary, finding));
  if (gate.close(summary.subject.info.name, summary.seconds)) return kFindings;
  return summary.cases > 0 ? kClean : kNothingJudged;
}

}  // namespace opsieve
