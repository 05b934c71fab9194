#include "campaign/breeder.hpp"

#include <algorithm>
#include <cmath>

#include "generate/evaluated.hpp"
#include "generate/mutate/mutator.hpp"

namespace opsieve {
namespace {

constexpr double kLeastSecondsBetweenListings = 2;
/// A listing of the folder may take this share of the time.
constexpr double kShareForListings = 0.005;
// Half the mutants come from the newest parents, since one step into new code often leads to the next.
constexpr double kShareForNewcomers = 0.5;
constexpr int kCreditOfNewcomer = 24;
constexpr int kCreditPerComparison = 4;
/// For a case that only took known edges more or less often.
constexpr int kCreditForCounts = 2;
constexpr size_t kMostNewcomers = 256;
constexpr size_t kMostComparisons = 12;
constexpr double kLeastShare = 0.3;
constexpr double kMostShare = 0.8;
constexpr double kYieldMemory = 2000;

/// What one way of making cases has earned, next to another.
double share_of(double yield, double other) {
  return std::clamp(yield / (yield + other), kLeastShare, kMostShare);
}

/// Those that the case can act on come first.
std::vector<Comparison> choose_comparisons(const Case& content,
                                           std::span<const std::optional<Feedback>> feedback) {
  const Ints numbers = numbers_in(content);
  std::vector<Comparison> chosen;
  for (const bool in_case : {true, false}) {
    const size_t most = in_case ? kMostComparisons : std::min(chosen.size() + 2, kMostComparisons);
    for (const std::optional<Feedback>& one : feedback) {
      if (!one) continue;
      for (const Comparison& comparison : one->comparisons) {
        if (chosen.size() < most && std::ranges::contains(numbers, comparison.seen) == in_case &&
            !std::ranges::contains(chosen, comparison))
          chosen.push_back(comparison);
      }
    }
  }
  return chosen;
}

}  // namespace

Breeder::Breeder(const BreedOptions& options, const Scope& scope)
    : options_(options), scope_(scope), folder_(options.corpus, options.skipped) {}

// One that cannot run as it is, a whole network say, still gives mutants; so does any from a user.
std::optional<Generated> Breeder::next_stored() {
  std::unique_lock lock(mutex_);
  if (unread_.empty() && since_listing_.seconds() >= seconds_between_listings_) {
    since_listing_ = {};
    unread_.append_range(folder_.take_news());
    seconds_between_listings_ =
        std::max(kLeastSecondsBetweenListings, since_listing_.seconds() / kShareForListings);
  }
  if (unread_.empty()) return {};
  const Path path = std::move(unread_.front());
  unread_.pop_front();
  lock.unlock();
  std::optional<Case> content = folder_.read(path);
  if (!content || content->main.operations.empty()) return {};
  std::optional<Generated> stored = evaluated_within(scope_, *content);
  lock.lock();
  if (!CorpusFolder::is_bred(path))
    admit(stored ? stored->content : *std::move(content), {}, kCreditOfNewcomer);
  return stored;
}

std::shared_ptr<const Parent> Breeder::pick_parent(Random& random) {
  if (newcomers_.empty() || !random.chance(kShareForNewcomers)) return random.pick(parents_);
  std::shared_ptr<const Parent> parent = newcomers_.back().parent;
  if (--newcomers_.back().credit == 0) newcomers_.pop_back();
  return parent;
}

Generated Breeder::next(uint64_t index, Steering& steering, Descent& descent) {
  if (std::optional<Generated> stored = next_stored()) {
    descent = Descent::stored;
    return *std::move(stored);
  }
  Random random(hash_combine(scramble(index), scope_.options().seed));
  std::unique_lock lock(mutex_);
  const double pursuits = goals_.empty() ? 0 : share_of(pursuit_yield_, mutant_yield_);
  const double earned = share_of(std::lerp(mutant_yield_, pursuit_yield_, pursuits), fresh_yield_);
  if (!parents_.empty() && random.chance(options_.mutants.value_or(earned))) {
    const Lead lead = random.chance(pursuits) ? goals_.next(random) : Lead();
    const std::shared_ptr<const Parent> parent = lead.content ? nullptr : pick_parent(random);
    const std::shared_ptr<const Parent> other = random.pick(parents_);
    lock.unlock();
    const Parents parents = parent ? Parents{parent->content, other->content, parent->comparisons}
                                   : Parents{*lead.content, other->content, {&lead.comparison, 1}};
    if (std::optional<Generated> mutant = mutate(scope_, parents, random, steering)) {
      if (scope_.options().format == ModelFormat::onnx && random.chance(options_.raw))
        make_raw(*mutant, random);
      descent = parent ? Descent::mutant : Descent::pursuit;
      return *std::move(mutant);
    }
  } else {
    lock.unlock();
  }
  descent = Descent::fresh;
  return generate(scope_, index, steering);
}

void Breeder::admit(Case content, std::vector<Comparison> comparisons, int credit) {
  parents_.push_back(std::make_shared<Parent>(std::move(content), std::move(comparisons)));
  newcomers_.push_back({parents_.back(), credit});
  if (newcomers_.size() > kMostNewcomers) newcomers_.pop_front();
}

void Breeder::take_in(const Case& content, Descent descent, std::span<const Form> forms,
                      std::span<const std::optional<Feedback>> feedback) {
  const std::scoped_lock lock(mutex_);
  bool is_news = false;
  bool is_far = false;  // more is new than a count
  for (size_t target = 0; target < feedback.size(); ++target) {
    const std::optional<Feedback>& one = feedback[target];
    if (!one) continue;
    if (one->counters > 0) goals_.take_in(target, content, *one);
    const int64_t edges = features_.edges();
    if (!features_.add(target, *one, forms)) continue;
    is_news = true;
    is_far = is_far || one->counters == 0 || features_.edges() > edges;
  }
  mutants_ += descent == Descent::mutant || descent == Descent::pursuit ? 1 : 0;
  if (descent != Descent::stored) {
    double& of_mutants = descent == Descent::mutant ? mutant_yield_ : pursuit_yield_;
    double& yield = descent == Descent::fresh ? fresh_yield_ : of_mutants;
    yield = std::max(yield + (((is_far ? 1 : 0) - yield) / kYieldMemory), 1e-9);
  }
  if (!is_news) return;
  if (descent != Descent::stored) folder_.add(content);
  std::vector<Comparison> comparisons = choose_comparisons(content, feedback);
  const int credit = kCreditOfNewcomer + (kCreditPerComparison * static_cast<int>(comparisons.size()));
  admit(content, std::move(comparisons), is_far ? credit : kCreditForCounts);
}

CorpusTotals Breeder::counts() const {
  const std::scoped_lock lock(mutex_);
  return {std::ssize(parents_), features_.size(), features_.edges(), mutants_};
}

}  // namespace opsieve
