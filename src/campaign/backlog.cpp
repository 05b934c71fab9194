#include "campaign/backlog.hpp"

#include <algorithm>
#include <utility>

namespace opsieve {
namespace {

// The shares of the time that triage may take in all, and for second looks.
constexpr double kShareForUnknown = 0.25;
constexpr double kShareForSecondLooks = 0.04;
// Most causes show at once, and each one that is known spares cases. So there is time in hand at the start.
constexpr double kShareInHand = 0.2;
constexpr double kMostSecondsInHand = 20;
/// From this share of the time on, more fuzzing would only leave more failures unshrunk.
constexpr double kShareBeforeCatchingUp = 0.7;
/// Second looks save up no more than this.
constexpr double kMostSecondsSaved = 1;
/// Past this, fuzzing waits, so that memory stays bounded.
constexpr size_t kMostUnknownBytes = 48 << 20;
constexpr size_t kMostSecondLookBytes = 4 << 20;
constexpr size_t kMostWhenShort = 32;

/// Until its cause is known, each further hang costs a whole timeout. Crashes, and what has run out of time
/// before, are slow to shrink, so they let the others go first.
int turn_of(const Waiting& waiting) {
  if (waiting.counted || waiting.failure.fault == Fault::hang) return 0;
  return waiting.failure.fault == Fault::crash || waiting.seconds > Waiting().seconds ? 2 : 1;
}

size_t bytes_of(const Waiting& waiting) {
  const Failure& failure = waiting.failure;
  return (waiting.content.main.operands.size() * 2 * sizeof(Operand)) + failure.actual.bytes.size() +
         (failure.expected.lo.size() * 2 * sizeof(double)) + failure.crash.output.size();
}

}  // namespace

std::optional<Waiting> Backlog::Queue::take_first() {
  if (items.empty()) return {};
  Waiting first = std::move(items.front());
  items.pop_front();
  bytes -= bytes_of(first);
  return first;
}

Backlog::Backlog(std::optional<double> seconds, double jobs)
    : paced_(seconds.has_value()),
      jobs_(jobs),
      catch_up_from_(seconds.value_or(0) * kShareBeforeCatchingUp),
      most_saved_(std::min(seconds.value_or(0) * kShareInHand, kMostSecondsInHand) * jobs) {}

std::deque<Waiting> Backlog::take_unknown() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(unknown_, {}).items;
}

void Backlog::push(Waiting waiting) {
  const std::scoped_lock lock(mutex_);
  Queue& queue = waiting.counted ? second_looks_ : unknown_;
  const auto place = std::ranges::upper_bound(queue.items, turn_of(waiting), {}, turn_of);
  queue.bytes += bytes_of(waiting);
  queue.items.insert(place, std::move(waiting));
  while (second_looks_.bytes > kMostSecondLookBytes) second_looks_.take_first();
}

bool Backlog::is_short() const {
  const std::scoped_lock lock(mutex_);
  return unknown_.items.size() < kMostWhenShort;
}

std::optional<Waiting> Backlog::pop(double now) {
  const std::scoped_lock lock(mutex_);
  const double earned = std::max(now - paid_until_, 0.0) * jobs_;
  paid_until_ = std::max(paid_until_, now);
  for_unknown_ = std::min(for_unknown_ + (earned * kShareForUnknown), most_saved_);
  for_second_looks_ =
      std::min(for_second_looks_ + (earned * kShareForSecondLooks), kMostSecondsSaved * jobs_);
  if (!unknown_.items.empty()) {
    const bool due = now >= catch_up_from_ || for_unknown_ > 0 || unknown_.bytes > kMostUnknownBytes;
    return due ? unknown_.take_first() : std::nullopt;
  }
  return !paced_ || (for_second_looks_ > 0 && for_unknown_ > 0) ? second_looks_.take_first() : std::nullopt;
}

std::optional<Waiting> Backlog::pop_unknown() {
  const std::scoped_lock lock(mutex_);
  return unknown_.take_first();
}

void Backlog::charge(double seconds, bool second_look) {
  const std::scoped_lock lock(mutex_);
  spent_ += seconds;
  for_unknown_ -= seconds;
  if (second_look) for_second_looks_ -= seconds;
}

double Backlog::seconds_spent() const {
  const std::scoped_lock lock(mutex_);
  return spent_;
}

}  // namespace opsieve
