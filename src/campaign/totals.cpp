#include "campaign/totals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "bounds/judged.hpp"
#include "campaign/merge.hpp"
#include "generate/patterns/library.hpp"

namespace opsieve {
namespace {

std::string as_typed(const std::vector<Subject>& subjects) {
  Strings words;
  for (const Subject& subject : subjects) {
    const bool plain = subject.label.empty() || subject.label == subject.spec.target;
    words.push_back((plain ? "" : subject.label + "=") + subject.spec.target);
  }
  return fmt::to_string(fmt::join(words, ", "));
}

void add_once(Strings& names, std::string_view name) {
  if (!std::ranges::contains(names, name)) names.emplace_back(name);
}

auto is(Verdict::Kind kind) {
  return [kind](const Result& result) { return result.verdict.kind == kind; };
}

}  // namespace

Totals::Totals(const CampaignOptions& options, const std::vector<Subject>& subjects, const Scope& scope) {
  const Path& folder = options.folder;
  if (std::optional<Summary> earlier = read_summary(folder)) {
    summary_ = *std::move(earlier);
    if (const std::string held = as_typed(subjects_of(summary_)); held != as_typed(subjects)) {
      throw Invalid(
          fmt::format("{} holds a campaign against {}; choose another folder", folder.string(), held));
    }
    // What the folder has counted so far stays apart, as that of another shard.
    if (!summary_.id.empty() && summary_.shard != options.shard) summary_ = unite({}, folder).summary;
  }
  std::random_device device;
  if (summary_.id.empty()) summary_.id = fmt::format("{:08x}{:08x}", device(), device());
  summary_.shard = options.shard;
  summary_.subject = subjects[0];
  if (const size_t count = subjects.size(); count > 1) {
    summary_.targets.resize(count);
    summary_.agreement.resize(count * (count - 1) / 2);
    for (size_t i = 0; i < count; ++i) summary_.targets[i].subject = subjects[i];
  }
  for (const Pattern* pattern : scope.patterns()) add_once(summary_.patterns_in_scope, pattern->name);
  for (const Operator* op : scope.operators()) add_once(summary_.operators_in_scope, op->name);
}

bool Totals::count(const Prepared& prepared, std::span<const Result> results) {
  const Case& content = prepared.trial.content;
  const bool valid = content.broken.empty();
  const bool judged = valid && !std::ranges::all_of(results, is(Verdict::unsupported));
  if (judged) count_judged(prepared, results);
  const std::scoped_lock lock(mutex_);
  for (const auto& [verdict, lacking] : results) {
    summary_.target_seconds += verdict.target_seconds;
    ++(valid ? summary_.statuses : summary_.invalid_statuses)[std::string(name_of(verdict.status))];
    if (lacking) ++summary_.reach.tally(content, content.main.operations[*lacking]).unsupported;
  }
  if (!valid) {
    ++summary_.invalid_cases;
    if (std::ranges::any_of(results, is(Verdict::accepted))) ++summary_.accepted_invalid[content.broken];
    return false;
  }
  if (results.size() > 1) compare_targets(results);
  unsupported_in_a_row_ = judged ? 0 : unsupported_in_a_row_ + 1;
  summary_.unsupported += judged ? 0 : 1;
  progress_.unsupported += judged ? 0 : 1;
  if (progress_.cases == 0) progress_.last_lack = results[0].verdict.failure.message;
  return judged;
}

void Totals::count_judged(const Prepared& prepared, std::span<const Result> results) {
  const Case& content = prepared.trial.content;
  const bool passed = std::ranges::any_of(results, is(Verdict::pass));
  int runs = passed ? content.run_count() : 1;
  for (const Result& result : results) runs = std::max(runs, result.verdict.failure.run + 1);
  Judged judged;
  judged.add(std::span(prepared.trial.expected).first(runs));
  const std::scoped_lock lock(mutex_);
  ++summary_.cases;
  ++progress_.cases;
  summary_.executions += runs;
  progress_.executions += runs;
  summary_.nodes += std::ssize(content.main.operations);
  summary_.elements += judged.elements;
  summary_.narrow_elements += judged.narrow;
  summary_.reach.count_forms(content);
  if (summary_.subject.info.format == ModelFormat::calls) summary_.reach.count_size(content);
  for (const std::string_view pattern : prepared.patterns) ++summary_.reach.patterns[std::string(pattern)];
  if (!passed) return;
  for (const Operation& operation : content.main.operations)
    ++summary_.reach.tally(content, operation).passed;
}

void Totals::compare_targets(std::span<const Result> results) {
  auto pair = summary_.agreement.begin();
  for (size_t i = 0; i < results.size(); ++i) {
    const Verdict& one = results[i].verdict;
    TargetTotals& totals = summary_.targets[i];
    totals.target_seconds += one.target_seconds;
    ++(one.kind == Verdict::unsupported ? totals.unsupported : totals.cases);
    if (one.kind == Verdict::failed) ++totals.failed;
    for (size_t j = i + 1; j < results.size(); ++j, ++pair) {
      const Verdict& other = results[j].verdict;
      if (one.kind == Verdict::unsupported || other.kind == Verdict::unsupported) continue;
      if (one.kind == other.kind) {
        ++(one.kind == Verdict::pass ? pair->both_pass : pair->both_fail);
      } else {
        ++(one.kind == Verdict::failed ? pair->only_first_fails : pair->only_second_fails);
      }
    }
  }
  if (std::ranges::count_if(results, is(Verdict::failed)) > 1 &&
      std::ranges::none_of(results, is(Verdict::pass)))
    ++summary_.failed_by_all;
}

Summary Totals::summary() const {
  const std::scoped_lock lock(mutex_);
  return summary_;
}

Progress Totals::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

int64_t Totals::unsupported_in_a_row() const {
  const std::scoped_lock lock(mutex_);
  return unsupported_in_a_row_;
}

}  // namespace opsieve
