#include "run/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <utility>

#include "base/error.hpp"
#include "base/memory.hpp"
#include "run/crash.hpp"
#include "run/messages.hpp"
#include "run/process.hpp"
#include "run/usage.hpp"
#include "tensor/stretch.hpp"

namespace opsieve {
namespace {

using Clock = std::chrono::steady_clock;

/// How often a job that is still running has its time and memory checked.
constexpr std::chrono::milliseconds kTick{20};
/// Importing a large framework from a cold network disk takes minutes.
constexpr double kStartSeconds = 300;
/// A server that has grown by this much since its first job is taken to leak, and replaced.
constexpr int64_t kLeakBytes = int64_t{256} << 20;
/// Reading a server's memory costs as much as a round trip, so it waits for this many jobs or a new peak.
constexpr int64_t kJobsPerMemoryCheck = 256;
constexpr int64_t kPeakStepBytes = int64_t{4} << 20;

// A hurried job gets this many usual jobs' time, once enough have shown what is usual.
constexpr double kUsualJobsPerHang = 1000;
constexpr double kLeastHurriedSeconds = 1;
constexpr int64_t kJobsToKnowTheUsual = 50;
/// A job that has taken this much may be on its way to the memory limit, and is given the time to get there.
constexpr int64_t kGrowingBytes = int64_t{128} << 20;

/// What a large case adds to the limit on memory.
constexpr int64_t kMemoryPerByte = 8;
/// Its limit may lie beyond the machine's memory, so it is stopped when no more than this is left.
constexpr int64_t kLastBytes = int64_t{256} << 20;

/// The size of a large case, with which its program of calls begins. Zero for any other.
struct Load {
  int64_t bytes = 0;
  int64_t elements = 0;
};

Load load_of(const Job* job, ModelFormat format) {
  if (job == nullptr || format != ModelFormat::calls) return {};
  wire::Reader program(job->model);
  return {static_cast<int64_t>(program.word()), static_cast<int64_t>(program.word())};
}

enum class Ending : uint8_t { replied, died, timed_out, overgrown };

/// What is known of the current server.
struct Life {
  bool used = false;
  int64_t jobs = 0;
  int64_t settled_bytes = 0;  ///< after its first job
  int64_t checked_peak_bytes = 0;
};

}  // namespace

struct Worker::State {
  explicit State(TargetSpec wanted)
      : spec(std::move(wanted)), command(worker_command(spec)), process(std::make_unique<Process>(command)) {
    post(nullptr);
    const Ending ending = await();
    Reply reply = read();
    if (ending != Ending::replied || !reply.whole) fail_to_start(ending);
    info = std::move(reply.info);
    if (info.name.empty()) info.name = spec.target;
    if (info.configurations.empty()) info.configurations = {"default"};
    started_bytes = resident_memory(process->server()).own;
  }

  void post(const Job* job) {
    input_counts.clear();
    if (job != nullptr) {
      for (const auto& inputs : job->runs) input_counts.push_back(inputs.size());
    }
    load = load_of(job, info.format);
    job_size = write_job(process->jobs(), ++number, job, memory_limit());
    posted = Clock::now();
    process->ring();
  }

  Outcome collect() {
    Ending ending = await();
    if (ending == Ending::died && life.jobs > 0 && process->board().taken != number) {
      // It died while idle, which is no fault of this job.
      const std::string job(process->jobs().view(job_size));
      restart();
      job.copy(process->jobs().reserve(job.size()), job.size());
      process->ring();
      ending = await();
    }
    if (!process->ready()) fail_to_start(ending);
    if (ending != Ending::replied) process->stop_server();

    Reply reply = read();
    Outcome& outcome = reply.outcome;
    bool spent = true;
    if (ending == Ending::replied && reply.whole && process->board().finished == number) {
      spent = review_memory(reply) || outcome.status == Status::device_fault ||
              outcome.status == Status::timed_out;
      if (outcome.status == Status::ok && load.bytes == 0) {
        ++good_jobs;
        good_seconds += outcome.seconds;
      }
    } else {
      explain(ending, outcome);
    }
    if (outcome.status != Status::ok) note_damage(outcome);
    if (outcome.status != Status::ok && reply.loaded && !input_counts.empty()) {
      // A failure after the last run, as the model is unloaded, is put down to that run.
      outcome.outputs.resize(std::min(outcome.outputs.size(), input_counts.size() - 1));
      outcome.failed_run = static_cast<int>(outcome.outputs.size());
    }
    process->jobs().trim(job_size);
    if (spent) restart();
    return std::move(outcome);
  }

  Ending await() {
    life.used = true;
    FairClock clock;
    std::pair<bool, uint64_t> progress = {process->ready(), 0};
    size_t steps_left = input_counts.size() + 2;  // a scribbled board must not put the deadline off for ever
    for (auto next_check = Clock::now() + kTick;;) {
      if (process->wait(kTick)) return Ending::replied;
      if (process->death()) return Ending::died;
      if (Clock::now() < next_check) continue;
      next_check = Clock::now() + (kTick / 2);

      if (spec.interrupt != nullptr && *spec.interrupt) {
        restart();
        throw Interrupted();
      }
      const decltype(progress) now = {process->ready(), process->board().reply_size};
      if (std::exchange(progress, now) != now && steps_left > 0) {
        --steps_left;
        clock = {};
      }
      const bool working = process->ready() && number > 1;
      const int64_t resident = working ? resident_memory(process->server()).own : 0;
      time_limit = working ? spec.timeout_seconds * timeout_factor(load.elements) : kStartSeconds;
      // A new server may have work of its own to do first.
      if (working && hurried && life.jobs > 0 &&
          resident < std::max(started_bytes, life.settled_bytes) + kGrowingBytes) {
        time_limit = std::min(time_limit,
                              std::max(std::ceil(usual_seconds() * kUsualJobsPerHang), kLeastHurriedSeconds));
      }
      if (clock.seconds(process->server()) > time_limit) return Ending::timed_out;
      if (resident > allowed_bytes() || (load.bytes > 0 && available_memory() < kLastBytes))
        return Ending::overgrown;
    }
  }

  double usual_seconds() const {
    return good_jobs < kJobsToKnowTheUsual ? spec.timeout_seconds
                                           : good_seconds / static_cast<double>(good_jobs);
  }

  Reply read() {
    constexpr uint64_t kRecordBytes = 1 << 20;  // beside the tensors, which the server holds to the limit
    const uint64_t size = process->board().reply_size;
    if (size > spec.memory_limit_bytes + kRecordBytes) return {};
    try {
      Reply reply = read_reply(process->replies().view(size), input_counts);
      process->replies().trim(size);
      return reply;
    } catch (const wire::Corrupt&) {
      return {};
    }
  }

  /// Fills in the outcome of a job that did not end with a sound reply.
  void explain(Ending ending, Outcome& outcome) const {
    outcome.seconds = std::chrono::duration<double>(Clock::now() - posted).count();
    outcome.crash.output = end_of(process->output());
    if (ending == Ending::timed_out) {
      outcome.status = Status::hung;
      outcome.message = fmt::format("no answer within {} s", time_limit);
    } else if (ending == Ending::overgrown) {
      blame_memory(outcome);
    } else {
      outcome.status = Status::crashed;
      outcome.crash.cause = "corrupt reply";
      if (ending == Ending::died) {
        outcome.crash = examine_crash(*process->death(), process->board(), process->output());
      }
      outcome.message = outcome.crash.cause;
    }
  }

  void note_damage(Outcome& outcome) const {
    const wire::Board& board = process->board();
    const Damage damage = board.damage;
    if (damage.kind == Damage::none || damage.kind > Damage::leak || damage.role > Damage::workspace) return;
    outcome.status = Status::damaged;
    outcome.damage = damage;
    outcome.message.assign(board.damage_text, strnlen(board.damage_text, sizeof board.damage_text));
  }

  void blame_memory(Outcome& outcome) const {
    outcome.status = Status::out_of_memory;
    outcome.message = fmt::format("it took more than {} MiB of memory", memory_limit() >> 20);
  }

  /// Catches a blow-up that came and went between two ticks. True if the server should be replaced.
  bool review_memory(Reply& reply) {
    if (reply.outcome.status == Status::out_of_memory) return true;
    const bool first = life.jobs++ == 0;
    const bool new_peak = reply.peak_resident_bytes - life.checked_peak_bytes > kPeakStepBytes;
    if (!first && !new_peak && load.bytes == 0 && life.jobs % kJobsPerMemoryCheck != 0) return false;

    const ResidentMemory memory = resident_memory(process->server());
    if (first) life.settled_bytes = memory.own;
    if (new_peak) life.checked_peak_bytes = reply.peak_resident_bytes;
    if (new_peak && memory.own > 0 && reply.peak_resident_bytes - memory.shared > allowed_bytes()) {
      blame_memory(reply.outcome);
      return true;
    }
    // What earlier jobs left behind must never bring a later one near the limit.
    return memory.own - life.settled_bytes > std::min(kLeakBytes, spec.memory_limit_bytes / 4) ||
           memory.own - started_bytes > spec.memory_limit_bytes / 2;
  }

  int64_t memory_limit() const { return spec.memory_limit_bytes + (kMemoryPerByte * load.bytes); }

  int64_t allowed_bytes() const { return started_bytes + static_cast<int64_t>(job_size) + memory_limit(); }

  /// Returns at once: the next server starts while the caller prepares its job.
  void restart() {
    life = {};
    process->stop_server();
    if (!process->replace_server()) process = std::make_unique<Process>(command);
  }

  [[noreturn]] void fail_to_start(Ending ending) {
    process->stop_server();
    std::string reason = end_of(process->output());
    reason.erase(reason.find_last_not_of("\r\n ") + 1);
    if (ending == Ending::timed_out) {
      reason += fmt::format("\n(no answer within {} s)", kStartSeconds);
    } else if (reason.empty() || *process->death() < 0) {
      reason +=
          fmt::format("{}it ended with {}", reason.empty() ? "" : "\n", cause_of_death(*process->death()));
    }
    throw TargetError(fmt::format("target '{}' would not start: {}", spec.target, reason));
  }

  TargetSpec spec;
  TargetInfo info;
  std::vector<std::string> command;
  std::unique_ptr<Process> process;
  int64_t started_bytes = 0;
  Life life;
  int64_t good_jobs = 0;
  double good_seconds = 0;

  // The job in hand. The first is the request for `info`.
  uint64_t number = 0;
  size_t job_size = 0;
  Load load;
  std::vector<size_t> input_counts;
  Clock::time_point posted;
  bool pending = false;
  bool hurried = false;
  double time_limit = 0;
  std::optional<std::vector<Job>> prelude;
};

Worker::Worker(TargetSpec spec) : state_(std::make_unique<State>(std::move(spec))) {}
Worker::Worker(Worker&&) noexcept = default;
Worker& Worker::operator=(Worker&&) noexcept = default;
Worker::~Worker() = default;

const TargetSpec& Worker::spec() const { return state_->spec; }
const TargetInfo& Worker::info() const { return state_->info; }

wire::Coverage& Worker::coverage() { return state_->process->board().coverage; }

void Worker::set_timeout(double seconds) { state_->spec.timeout_seconds = seconds; }

void Worker::submit(const Job& job, bool hurried) {
  if (state_->pending) throw std::logic_error("a job was submitted before the last was collected");
  if (static_cast<size_t>(job.settings.configuration) >= info().configurations.size()) {
    throw Invalid(
        fmt::format("target '{}' has no configuration {}", info().name, job.settings.configuration));
  }
  state_->post(&job);
  state_->pending = true;
  state_->hurried = hurried;
}

Outcome Worker::collect() {
  if (!std::exchange(state_->pending, false)) throw std::logic_error("no job was submitted");
  return state_->collect();
}

Outcome Worker::run(const Job& job) {
  if (state_->prelude) {
    if (state_->life.used) state_->restart();
    for (const Job& earlier : *state_->prelude) {
      submit(earlier);
      collect();
    }
  }
  submit(job);
  return collect();
}

void Worker::set_prelude(std::optional<std::vector<Job>> jobs) { state_->prelude = std::move(jobs); }

}  // namespace opsieve
