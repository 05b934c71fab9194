#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"

namespace opsieve {
namespace {

constexpr std::string_view kFailsEverywhere = " (every target fails it: likely a fault of opsieve)";

std::string names_text(const std::vector<Subject>& subjects) {
  std::string text;
  for (const Subject& subject : subjects) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", printable(subject.info.name),
                        printable(subject.info.version));
  }
  return text;
}

std::string shard_text(const Shard& shard) {
  if (shard.count == 1) return "";
  return fmt::format(", as shard {}{}", shard.index, shard.count == 0 ? "" : fmt::format("/{}", shard.count));
}

std::string status_text(const Progress& now) {
  return fmt::format("{:.0f} s: {} cases ({:.0f}/s), {} executions, {} unsupported, {} findings", now.seconds,
                     now.cases, static_cast<double>(now.cases) / std::max(now.seconds, 1e-3), now.executions,
                     now.unsupported, now.findings);
}

/// One line that is redrawn on a terminal; elsewhere a plain line now and then.
class StatusLine {
 public:
  void show(const Progress& now) {
    if (terminal_) {
      fmt::print(stderr, "\r{}\033[K", status_text(now));
    } else if (now.seconds >= next_line_) {
      fmt::print(stderr, "{}\n", status_text(now));
      next_line_ = now.seconds + std::clamp(now.seconds / 4, 5.0, 300.0);
    }
  }
  void clear() const {
    if (terminal_) fmt::print(stderr, "\r\033[K");
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) == 1;
  double next_line_ = 5;
};

}  // namespace

Exit fuzz_command(CampaignOptions options, const GateFiles& files) {
  Gate gate(files);
  const std::atomic<bool>& stop = stop_on_signal();
  for (NamedTarget& target : options.targets) target.spec.interrupt = &stop;
  StatusLine status;
  const Observer observer{.started =
                              [&](const std::vector<Subject>& subjects) {
                                fmt::print(stderr, "fuzzing {} with seed {} and {} job{}{}\n",
                                           names_text(subjects), options.generate.seed, options.jobs,
                                           options.jobs == 1 ? "" : "s", shard_text(options.shard));
                              },
                          .progressed = [&](const Progress& now) { status.show(now); },
                          .found =
                              [&](const Finding& finding) {
                                status.clear();
                                fmt::print("{} {}: {}{}\n", gate.is_known(finding) ? "known" : "found",
                                           finding.id, printable(finding.title),
                                           fails_everywhere(finding) ? kFailsEverywhere : "");
                                std::fflush(stdout);
                              },
                          .superseded =
                              [&](const std::string& id) {
                                status.clear();
                                fmt::print("superseded {}: it is now counted under another finding\n", id);
                              }};
  const CampaignResult result = run_campaign(options, observer, stop);
  status.clear();
  for (const TargetTotals& target : result.summary.targets) {
    fmt::print("{}: {} cases, {} failed, {} unsupported\n", target.subject.label, target.cases, target.failed,
               target.unsupported);
  }
  fmt::print("{}\nreport: {}\n", status_text(result.progress), (options.folder / "report.html").string());
  if (const Path apart = options.folder / "unrepeated"; std::filesystem::exists(apart)) {
    fmt::print("failures that did not repeat, on models that may be innocent: {}\n", apart.string());
  }
  gate.add(campaign_test(result.progress.cases));
  for (const Finding& finding : result.findings) {
    if (result.seen.contains(finding.id)) gate.add(finding, subject_of(result.summary, finding));
  }
  if (gate.close(result.summary.subject.info.name, result.progress.seconds)) return kFindings;
  for (const TargetTotals& target : result.summary.targets) {
    if (target.cases > 0) continue;
    fmt::print(stderr, "opsieve: no model could be judged on {}\n", target.subject.label);
    return kNothingJudged;
  }
  if (result.progress.cases > 0) return kClean;
  const std::string& lack = result.progress.last_lack;
  fmt::print(stderr, "opsieve: no model could be judged{}\n",
             lack.empty() ? "" : "; the last was unsupported: " + printable(lack));
  return kNothingJudged;
}

Exit gen_command(const GenOptions& options) {
  const int64_t written = write_cases(options, stop_on_signal());
  fmt::print("wrote {} cases to {}\n", written, options.folder.string());
  return written == options.cases ? kClean : kNothingJudged;
}

}  // namespace opsieve
