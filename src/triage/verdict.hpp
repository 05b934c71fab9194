#pragma once

#include <optional>

#include "bounds/compare.hpp"
#include "ops/evaluate.hpp"
#include "ops/leeway.hpp"
#include "run/worker.hpp"

namespace opsieve {

enum class Fault : uint8_t {
  wrong_value,
  wrong_shape,
  wrong_type,
  input_changed,
  crash,
  hang,
  memory,
  refused,
  // The rest come from libraries of kernels.
  bad_parameter,
  internal_error,
  device_fault,
  timed_out,
  read_outside,
  write_outside,
  gap_written,
  unwritten,
  leak,
  accepted,  ///< a malformed call
};
constexpr int kFaultCount = static_cast<int>(Fault::accepted) + 1;

/// The target turned a valid model down with an error, whose words tell causes apart.
inline bool is_refusal(Fault fault) {
  return fault == Fault::refused || fault == Fault::bad_parameter || fault == Fault::internal_error;
}

/// As in summary.json: "wrong-value", "crash".
std::string_view name_of(Fault fault);

/// One way in which a target failed on one case.
struct Failure {
  Fault fault = Fault::wrong_value;
  Settings settings;
  int run = -1;      ///< -1 while loading
  int operand = -1;  ///< which of the graph's outputs is wrong, or which of its inputs was changed
  Bounds expected;   ///< of that output
  Tensor actual;
  Mismatch mismatch;    ///< for a wrong value
  std::string message;  ///< the target's words or ours; may hold any bytes
  Crash crash;
  Damage damage;       ///< what a memory check found
  double seconds = 0;  ///< that the target had taken; not stored
};

struct Verdict {
  /// `accepted` is for a case that is invalid on purpose and ran all the same; refusing it is a pass.
  enum Kind : uint8_t { pass, unsupported, failed, accepted };

  Kind kind = pass;
  Failure failure;  ///< if failed; its message also says what is unsupported
  double target_seconds = 0;
  Status status = Status::unsupported;  ///< of the job
};

/// A case that is ready to run.
struct Trial {
  Case content;
  /// Per run; none for a case that is invalid on purpose.
  std::vector<std::vector<Bounds>> expected;
  Job job;
};

/// Exports a case whose operands have their types and shapes. Throws Unsupported.
Job job_of(const Case& content, ModelFormat format, const Settings& settings);

/// Evaluates and exports the case. Throws Invalid or Unsupported.
Trial make_trial(Case content, ModelFormat format, const Settings& settings);
/// The same for one that is evaluated already.
Trial make_trial(Case content, Expected expected, ModelFormat format, const Settings& settings);

/// The bounds of one run under a target's traits; nothing if these leave it open, and then `why` says so.
std::optional<std::vector<Bounds>> lenient_bounds(const Case& content, int run, Leeway leeway,
                                                  std::string& why);

/// Judges the outputs of one run, and gives the first that is wrong.
std::optional<Failure> judge_outputs(const std::vector<Bounds>& expected, const std::vector<Tensor>& actual);

/// Judges what became of `trial.job`. The worker must be idle: where an optimized model is called
/// unsupported, it tries the plain one, since a model that runs unoptimized must also run optimized.
Verdict judge(Worker& worker, const Trial& trial, Outcome outcome);

inline Verdict run_trial(Worker& worker, const Trial& trial) {
  return judge(worker, trial, worker.run(trial.job));
}

}  // namespace opsieve
