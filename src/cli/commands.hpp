#pragma once

#include <atomic>

#include "campaign/campaign.hpp"
#include "campaign/gen.hpp"
#include "cli/gate.hpp"
#include "cli/target_arguments.hpp"

namespace opsieve {

enum Exit : uint8_t { kClean = 0, kFindings = 1, kBadInput = 2, kNothingJudged = 3 };

/// Set by the first Ctrl-C or SIGTERM after a call of this; the second ends the process.
const std::atomic<bool>& stop_on_signal();

Exit fuzz_command(CampaignOptions options, const GateFiles& files);
Exit gen_command(const GenOptions& options);
Exit check_command(const std::vector<std::string>& paths, const TargetSpec& target, bool json);
Exit shrink_command(const Path& path, TargetSpec target, const Path& folder, double seconds);
/// `path` is a finding or a whole campaign. What `target` leaves empty comes from the finding.
Exit replay_command(const Path& path, const TargetArguments& target, const GateFiles& files);
/// `folder` is a campaign or one finding. `baseline_to_write` may be empty.
Exit report_command(const Path& folder, const GateFiles& files, const Path& baseline_to_write);
Exit merge_command(const std::vector<Path>& folders, const Path& out, const GateFiles& files);
Exit minimize_command(const std::vector<Path>& folders, TargetSpec target, const Path& out);
Exit ops_command(bool markdown);
Exit targets_command();

/// All that an option may be given, for one that takes names. In a list, only the last of `typed` is open.
Strings values_of_option(std::string_view option, std::string_view typed);

void say_skipped(const std::string& why);

/// Stands for the cases that passed, so that a clean run has a test to show.
TestResult campaign_test(int64_t cases);

/// `text` for one line of a terminal: no control character from a target or a model gets through.
std::string printable(std::string_view text, size_t most = 400);

}  // namespace opsieve
