#include "triage/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "formats/export.hpp"
#include "graph/large.hpp"
#include "graph/malformed.hpp"
#include "triage/large.hpp"
#include "triage/leeway.hpp"

namespace opsieve {
namespace {

Fault fault_of(const Outcome& outcome) {
  constexpr std::array kByDamage = {Fault::crash,       Fault::read_outside, Fault::write_outside,
                                    Fault::gap_written, Fault::unwritten,    Fault::input_changed,
                                    Fault::leak};
  switch (outcome.status) {
    case Status::damaged:
      return kByDamage.at(outcome.damage.kind);
    case Status::bad_parameter:
      return Fault::bad_parameter;
    case Status::internal_error:
      return Fault::internal_error;
    case Status::device_fault:
      return Fault::device_fault;
    case Status::timed_out:
      return Fault::timed_out;
    case Status::crashed:
      return Fault::crash;
    case Status::hung:
      return Fault::hang;
    case Status::out_of_memory:
      return Fault::memory;
    default:
      return Fault::refused;
  }
}

std::optional<Failure> judge_output(const Bounds& expected, const Tensor& actual) {
  if (actual.type == DType::none)
    return Failure{.fault = Fault::wrong_type, .message = "an output is unset, or of an unknown type"};
  if (actual.type != expected.type) {
    return Failure{.fault = Fault::wrong_type,
                   .message = fmt::format("type {} in place of {}", actual.type, expected.type)};
  }
  if (actual.shape != expected.shape) {
    return Failure{.fault = Fault::wrong_shape,
                   .message = fmt::format("shape {} in place of {}", shape_text(actual.shape),
                                          shape_text(expected.shape))};
  }
  const auto mismatch = compare(expected, actual);
  if (!mismatch) return {};
  const int64_t at = mismatch->position;
  return Failure{
      .mismatch = *mismatch,
      .message = fmt::format("{} at {}: {} in place of {} ({} of {} elements)", name_of(mismatch->miss),
                             shape_text(index_at(at, actual.shape)), actual.element_text(at),
                             expected.element_text(at), mismatch->count, expected.size())};
}

bool runs_unoptimized(Worker& worker, const Job& optimized, double& seconds) {
  if (optimized.settings.configuration == 0) return false;
  Job job = optimized;
  job.settings.configuration = 0;
  const Outcome outcome = worker.run(job);
  seconds += outcome.seconds;
  return outcome.status == Status::ok;
}

}  // namespace

std::optional<std::vector<Bounds>> lenient_bounds(const Case& content, int run, Leeway leeway,
                                                  std::string& why) {
  try {
    return evaluate_outputs(content, content.inputs(run), leeway);
  } catch (const Unsupported& error) {
    why = fmt::format("under the target's traits: {}", error.what());
    return {};
  }
}

std::string_view name_of(Fault fault) {
  constexpr std::array<std::string_view, kFaultCount> kNames = {
      "wrong-value",  "wrong-shape",   "wrong-type",    "input-changed",  "crash",        "hang",
      "memory",       "refused",       "bad-parameter", "internal-error", "device-fault", "timed-out",
      "read-outside", "write-outside", "gap-written",   "unwritten",      "leak",         "accepted"};
  return kNames.at(static_cast<size_t>(fault));
}

Job job_of(const Case& content, ModelFormat format, const Settings& settings) {
  Job job{export_model(content, format), {}, settings};
  for (int run = 0; run < content.run_count(); ++run) job.runs.push_back(content.inputs(run));
  return job;
}

Trial make_trial(Case content, Expected expected, ModelFormat format, const Settings& settings) {
  Job job{export_model(content, format), std::move(expected.inputs), settings};
  return {std::move(content), std::move(expected.outputs), std::move(job)};
}

Trial make_trial(Case content, ModelFormat format, const Settings& settings) {
  Expected expected = expect(content);
  return make_trial(std::move(content), std::move(expected), format, settings);
}

std::optional<Failure> judge_outputs(const std::vector<Bounds>& expected, const std::vector<Tensor>& actual) {
  if (actual.size() != expected.size()) {
    return Failure{.fault = Fault::wrong_shape,
                   .message = fmt::format("{} outputs in place of {}", actual.size(), expected.size())};
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    if (auto failure = judge_output(expected[i], actual[i])) {
      failure->operand = static_cast<int>(i);
      failure->expected = expected[i];
      failure->actual = actual[i];
      return failure;
    }
  }
  return {};
}

Verdict judge(Worker& worker, const Trial& trial, Outcome outcome) {
  Verdict verdict{.target_seconds = outcome.seconds, .status = outcome.status};
  const auto failed = [&](Failure failure, int run) {
    verdict.kind = Verdict::failed;
    verdict.failure = std::move(failure);
    verdict.failure.run = run;
    verdict.failure.seconds = outcome.seconds;
    verdict.failure.settings = trial.job.settings;
    return std::move(verdict);
  };
  const auto left_open = [&] {
    verdict.kind = Verdict::unsupported;
    return std::move(verdict);
  };
  const bool large = is_large(trial.content);
  // The machine may be the limit, or an algorithm that rightly trades memory for time.
  if (large && outcome.status == Status::out_of_memory) {
    verdict.failure.message = std::move(outcome.message);
    return left_open();
  }
  const auto judge_run = [&](const std::vector<Bounds>& expected, const std::vector<Tensor>& actual) {
    return large ? judge_folded(trial.content, expected, actual) : judge_outputs(expected, actual);
  };
  // Cases and their bounds are shared between targets, so traits come in only where something is amiss.
  const Leeway leeway = leeway_of(worker.info(), trial.job.settings.configuration);
  for (int run = 0; run < std::min(std::ssize(outcome.outputs), std::ssize(trial.expected)); ++run) {
    auto failure = judge_run(trial.expected[run], outcome.outputs[run]);
    if (failure && leeway.any()) {
      const auto lenient = lenient_bounds(trial.content, run, leeway, verdict.failure.message);
      if (!lenient) return left_open();
      failure = judge_run(*lenient, outcome.outputs[run]);
    }
    if (failure) return failed(*std::move(failure), run);
  }
  if (is_refusal(outcome.status) && leeway.any() && !trial.expected.empty() &&
      !lenient_bounds(trial.content, std::max(outcome.failed_run, 0), leeway, verdict.failure.message)) {
    return left_open();
  }
  if (const std::string_view rule = malformation_of(trial.content); !rule.empty()) {
    if (!std::ranges::contains(worker.info().malformations, rule))
      return {.kind = Verdict::unsupported,
              .failure = {.message = "the target makes no such malformed call"}};
    if (outcome.status == Status::ok)
      return failed({.fault = Fault::accepted, .message = "the call gave no error"}, 0);
  }
  const bool valid = trial.content.broken.empty();
  if (outcome.status == Status::ok) {
    if (const auto& changed = outcome.changed_input) {
      return failed({.fault = Fault::input_changed,
                     .operand = changed->input,
                     .message = fmt::format("input {} was written to", changed->input)},
                    changed->run);
    }
    verdict.kind = valid ? Verdict::pass : Verdict::accepted;
    return verdict;
  }
  if (!valid && (is_refusal(outcome.status) || outcome.status == Status::unsupported)) return verdict;
  if (outcome.status == Status::unsupported && !runs_unoptimized(worker, trial.job, verdict.target_seconds)) {
    verdict.kind = Verdict::unsupported;
    verdict.failure.message = std::move(outcome.message);
    return verdict;
  }
  return failed({.fault = fault_of(outcome),
                 .message = std::move(outcome.message),
                 .crash = std::move(outcome.crash),
                 .damage = outcome.damage},
                outcome.failed_run);
}

}  // namespace opsieve
