#include "campaign/goals.hpp"

#include "run/coverage_sites.hpp"

namespace opsieve {
namespace {

constexpr size_t kMostGoals = 4096;
/// So that a target which tells noise cannot use up our memory.
constexpr size_t kMostClosed = 1 << 22;
constexpr size_t kMostNodes = 40;
// Many a goal is out of reach. It is given up after the first number of tries if another waits for its room.
constexpr int kLeastTries = 16;
constexpr int kMostTries = 4000;
/// The smallest case may be a dead end, so now and then a larger one takes its place.
constexpr double kChanceOfLarger = 0.02;

}  // namespace

Goals::Goal* Goals::open(uint64_t key) {
  if (const auto known = goals_.find(key); known != goals_.end()) return &known->second;
  if (closed_.contains(key)) return nullptr;
  if (goals_.size() == kMostGoals) {
    const auto [tries, most_tried] = *turns_.rbegin();
    if (tries < kLeastTries) return nullptr;
    close(most_tried);
  }
  turns_.emplace(0, key);
  return &goals_[key];
}

void Goals::close(uint64_t key) {
  if (closed_.size() < kMostClosed) closed_.insert(key);
  if (const auto gone = goals_.extract(key)) turns_.erase({gone.mapped().tries, key});
}

void Goals::take_in(size_t target, const Case& content, const Feedback& feedback) {
  const size_t nodes = content.main.operations.size();
  const bool can_lead = content.broken.empty() && nodes > 0 && nodes <= kMostNodes;
  std::shared_ptr<const Case> copy;
  auto next_comparison = feedback.comparisons.begin();
  for (const Feature feature : feedback.features) {
    const uint32_t site = site_of(feature);
    const uint64_t key = (uint64_t{target} << 32) | site;
    if (feature == hit_at(site)) close(key);
    if (!can_lead || !is_miss(feature) || next_comparison == feedback.comparisons.end()) continue;
    const Comparison comparison = *next_comparison++;
    Goal* goal = site == kNoSite ? nullptr : open(key);
    if (goal == nullptr) continue;
    Lead& lead = goal->leads[static_cast<uint64_t>(comparison.seen) % goal->leads.size()];
    if (lead.content && nodes > lead.content->main.operations.size() && !random_.chance(kChanceOfLarger))
      continue;
    if (!copy) copy = std::make_shared<const Case>(content);
    lead = {copy, comparison};
  }
}

Lead Goals::next(Random& random) {
  const uint64_t key = turns_.extract(turns_.begin()).value().second;
  Goal& goal = goals_.at(key);
  turns_.emplace(++goal.tries, key);
  Lead lead;
  while (!lead.content) lead = random.pick(goal.leads);
  if (goal.tries == kMostTries) close(key);
  return lead;
}

}  // namespace opsieve
