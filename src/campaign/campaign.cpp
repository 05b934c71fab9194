#include "campaign/campaign.hpp"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "campaign/folder_lock.hpp"
#include "campaign/job.hpp"
#include "report/page.hpp"

namespace opsieve {
namespace {

constexpr double kUsualSecondsBetweenSaves = 5;
constexpr double kMostSecondsBetweenSaves = 30;
constexpr double kShareForSaves = 0.005;

/// A place within the folder moves with it.
std::string seen_from(const Path& folder, const Path& place) {
  const Path inside = std::filesystem::proximate(place, folder);
  return (*inside.begin() == ".." ? std::filesystem::absolute(place) : inside).string();
}

/// Starts the jobs, watches them and saves what they find.
class Campaign {
 public:
  Campaign(const CampaignOptions& options, const Observer& observer, const std::atomic<bool>& stop)
      : options_(options),
        observer_(observer),
        first_team_(options.targets),
        source_(options, first_team_),
        lock_(options.folder),
        ledger_(options, source_, first_team_, clock_, stop, [this](const Finding& finding) {
          const std::scoped_lock lock(observer_mutex_);
          observer_.found(finding);
        }) {}

  CampaignResult run() {
    observer_.started(first_team_.subjects());
    running_ = options_.jobs;
    std::vector<std::jthread> threads;
    for (int job = 0; job < options_.jobs; ++job) threads.emplace_back([this, job] { run_thread(job); });
    guarded([this] { watch(); });
    threads.clear();
    std::set<std::string> seen;
    for (Findings& findings : ledger_.findings) {
      guarded([&] { findings.shelve(); });
      seen.merge(findings.seen());
    }
    CampaignResult result{progress(), {}, all_findings(), std::move(seen)};
    guarded([&] {
      result.summary = save();
      write_page(options_.folder, result.summary, result.findings);
    });
    if (error_) std::rethrow_exception(error_);
    return result;
  }

 private:
  /// The first error of any thread ends the campaign, and is thrown once all is saved.
  void guarded(FunctionRef<void()> work) {
    try {
      work();
    } catch (const Interrupted&) {
      ledger_.ended = true;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!error_) error_ = std::current_exception();
      ledger_.ended = true;
    }
  }

  void run_thread(int job) {
    guarded([&] {
      std::optional<Team> own;
      Team& team = job == 0 ? first_team_ : own.emplace(options_.targets);

      run_job(ledger_, team);
    });
    const std::scoped_lock lock(mutex_);
    --running_;
    finished_.notify_all();
  }

  void watch() {
    // Saves come often at first, so that a campaign which is killed again and again still gets on.
    for (double next_save = 0;;) {
      if (const double now = clock_.seconds(); now >= next_save) {
        save();
        const double affordable =
            std::min((clock_.seconds() - now) / kShareForSaves, kMostSecondsBetweenSaves);
        next_save = now + std::min(now / 2, std::max(affordable, kUsualSecondsBetweenSaves));
      }
      {
        std::unique_lock lock(mutex_);
        if (finished_.wait_for(lock, std::chrono::milliseconds(250), [this] { return running_ == 0; }))
          return;
      }
      const Progress now = progress();
      const std::scoped_lock lock(observer_mutex_);
      observer_.progressed(now);
    }
  }

  Progress progress() const {
    Progress now = ledger_.totals.progress();
    now.seconds = ledger_.clock.seconds();
    for (const Findings& findings : ledger_.findings) now.findings += findings.size();
    return now;
  }

  /// The gravest first.
  std::vector<Finding> all_findings() const {
    std::vector<Finding> all;
    for (const Findings& findings : ledger_.findings) all.append_range(findings.all());
    std::ranges::stable_sort(all, {}, &Finding::severity);
    return all;
  }

  Summary save() {
    Strings superseded;
    for (Findings& findings : ledger_.findings) superseded.append_range(findings.superseded());
    Summary summary = ledger_.totals.summary();
    summary.seconds += ledger_.clock.seconds();
    for (const Findings& findings : ledger_.findings) summary.triage_seconds += findings.seconds_spent();
    summary.next_case[options_.generate.seed] = source_.next_index() - options_.shard.first_case();
    if (const Breeder* breeder = source_.breeder()) {
      summary.corpus = breeder->counts();
      summary.corpus->folder = seen_from(options_.folder, options_.breed.corpus);
    }
    write_summary(options_.folder, summary, all_findings());
    // Only now, so that a summary never lists a finding that is gone.
    for (const std::string& id : superseded) {
      if (!std::ranges::any_of(ledger_.findings, [&](Findings& findings) { return findings.retire(id); }))
        continue;
      const std::scoped_lock lock(observer_mutex_);
      observer_.superseded(id);
    }
    return summary;
  }

  const CampaignOptions& options_;
  const Observer& observer_;
  const Stopwatch clock_;
  Team first_team_;
  Source source_;
  const FolderLock lock_;
  std::mutex observer_mutex_;
  Ledger ledger_;

  std::mutex mutex_;
  int running_ = 0;
  std::exception_ptr error_;
  std::condition_variable finished_;
};

}  // namespace

CampaignResult run_campaign(const CampaignOptions& options, const Observer& observer,
                            const std::atomic<bool>& stop) {
  static_cast<void>(Scope(options.generate));  // a misspelt operator is named before any target starts
  return Campaign(options, observer, stop).run();
}

}  // namespace opsieve
