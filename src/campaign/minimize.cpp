#include "campaign/minimize.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "campaign/features.hpp"
#include "campaign/settings.hpp"
#include "triage/verdict.hpp"

namespace opsieve {
namespace {

class Sieve {
 public:
  Sieve(const TargetSpec& target, const Skipped& skipped) : worker_(target), skipped_(skipped) {}

  /// Runs the case in every configuration.
  bool reaches_more(const Case& content, const Path& path) {
    bool more = false;
    try {
      Trial trial = make_trial(content, worker_.info().format, {});
      const std::vector<Form> forms = content.broken.empty() ? forms_of(trial.content) : std::vector<Form>();
      for (int& configuration = trial.job.settings.configuration;
           configuration < std::ssize(worker_.info().configurations); ++configuration) {
        watch_next_job(worker_, Watch::all);
        worker_.submit(trial.job, is_small(trial.content));
        const bool ran = worker_.collect().status == Status::ok;
        more = features.add(0, take_feedback(worker_), ran ? forms : std::vector<Form>()) || more;
      }
    } catch (const Invalid& error) {
      skipped_(fmt::format("{}: {}", path.string(), error.what()));
    } catch (const Unsupported& error) {
      skipped_(fmt::format("{}: {}", path.string(), error.what()));
    }
    return more;
  }

  Features features;

 private:
  Worker worker_;
  const Skipped& skipped_;
};

}  // namespace

Minimized minimize_corpus(const std::vector<Path>& folders, const TargetSpec& target, const Path& out,
                          const Skipped& skipped) {
  std::vector<Path> paths;
  for (const Path& folder : folders) {
    if (!std::filesystem::is_directory(folder))
      throw Invalid(fmt::format("there is no corpus {}", folder.string()));
    if (std::error_code absent; std::filesystem::equivalent(folder, out, absent))
      throw Invalid("--out must be another folder: a corpus is never changed, since campaigns may share it");
    paths.append_range(CorpusFolder(folder, skipped).take_news());
  }
  sort_by_size(paths);
  Sieve sieve(target, skipped);
  CorpusFolder kept(out, skipped);
  for (const Path& path : kept.take_news()) {
    if (const auto content = kept.read(path)) sieve.reaches_more(*content, path);
  }
  Minimized counts;
  for (const Path& path : paths) {
    if (target.interrupt != nullptr && *target.interrupt) throw Interrupted();
    const std::optional<Case> content = kept.read(path);
    if (!content) continue;
    ++counts.read;
    if (!sieve.reaches_more(*content, path)) continue;
    kept.add(*content);
    ++counts.kept;
  }
  counts.features = sieve.features.size();
  counts.edges = sieve.features.edges();
  return counts;
}

}  // namespace opsieve
