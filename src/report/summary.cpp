#include "report/summary.hpp"

#include <algorithm>
#include <ranges>

namespace opsieve {

void add_counts(Summary& total, const Summary& more, int64_t times) {
  const auto add = [times](auto& to, const auto& from, auto... members) {
    ((to.*members += from.*members * times), ...);
  };
  add(total, more, &Summary::cases, &Summary::executions, &Summary::unsupported, &Summary::nodes,
      &Summary::invalid_cases, &Summary::elements, &Summary::narrow_elements, &Summary::seconds,
      &Summary::target_seconds, &Summary::triage_seconds, &Summary::failed_by_all);
  for (const auto table : {&Summary::accepted_invalid, &Summary::statuses, &Summary::invalid_statuses}) {
    for (const auto& [name, count] : more.*table) (total.*table)[name] += count * times;
  }
  total.reach.add(more.reach, times);
  for (const auto& [to, from] : std::views::zip(total.targets, more.targets)) {
    add(to, from, &TargetTotals::cases, &TargetTotals::failed, &TargetTotals::unsupported,
        &TargetTotals::target_seconds);
  }
  for (const auto& [to, from] : std::views::zip(total.agreement, more.agreement)) {
    add(to, from, &Agreement::both_pass, &Agreement::both_fail, &Agreement::only_first_fails,
        &Agreement::only_second_fails);
  }
}

std::vector<Subject> subjects_of(const Summary& summary) {
  if (summary.targets.empty()) return {summary.subject};
  std::vector<Subject> subjects;
  for (const TargetTotals& target : summary.targets) subjects.push_back(target.subject);
  return subjects;
}

const Subject& subject_of(const Summary& summary, const Finding& finding) {
  for (const TargetTotals& target : summary.targets) {
    if (target.subject.label == finding.label) return target.subject;
  }
  return summary.subject;
}

std::vector<std::pair<std::string, std::string>> label_pairs(const Summary& summary) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (auto first = summary.targets.begin(); first != summary.targets.end(); ++first) {
    for (auto second = first + 1; second != summary.targets.end(); ++second)
      pairs.emplace_back(first->subject.label, second->subject.label);
  }
  return pairs;
}

double judged_share(const Summary& summary) {
  return static_cast<double>(summary.narrow_elements) /
         static_cast<double>(std::max<int64_t>(summary.elements, 1));
}

Reach reach_with_failures(Reach reach, const std::vector<Finding>& findings) {
  // Not added to what is there: a summary that was read back has counted these findings already.
  std::map<Reach::Tally*, int64_t> failures;
  for (const Finding& finding : findings) {
    if (const Operation* operation = blamed_operation(finding);
        operation != nullptr && finding.content.broken.empty()) {
      failures[&reach.tally(finding.content, *operation)] += finding.count;
    }
  }
  for (const auto& [tally, count] : failures) tally->failed = std::max(tally->failed, count);
  return reach;
}

}  // namespace opsieve
