#pragma once

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "graph/model_format.hpp"

namespace opsieve {

/// Which code to test, and within what limits.
struct TargetSpec {
  std::string target;   ///< "onnxruntime", "python:FILE_OR_MODULE" or "plugin:LIB"
  std::string library;  ///< the user's own build of the runtime; empty for the default
  std::string python;   ///< the interpreter of a `python:` target; empty for the environment's
  /// For the load, and for each run. Time spent waiting for a free core does not count.
  double timeout_seconds = 10;
  /// Resident memory, beyond what the target holds once started and the job's own bytes.
  int64_t memory_limit_bytes = int64_t{4} << 30;
  /// Once this is true, any wait of more than a few hundredths of a second ends in Interrupted.
  /// A handler of Ctrl-C may set it.
  const std::atomic<bool>* interrupt = nullptr;
  std::vector<std::string> options;  ///< for the target's plug-in, as "KEY=VALUE"
};

/// As OpsieveTrait.
struct TargetTrait {
  int kind = 0;
  int configuration = -1;
  std::string source;
};

/// What a started target says of itself.
struct TargetInfo {
  std::string name;
  std::string version;
  std::string library;  ///< the file that it loaded
  /// Least optimized first: "optimizer off", "optimizer on". Never empty.
  std::vector<std::string> configurations;
  std::vector<std::string> passes;  ///< the optimizer passes that can be switched off by name
  ModelFormat format = ModelFormat::onnx;
  std::vector<TargetTrait> traits;
  std::vector<KernelInfo> kernels;  ///< with ModelFormat::calls
  bool copies_to_device = false;
  bool slow_to_load = false;
  std::vector<std::string> malformations;  ///< as in OpsieveInfo
};

/// The target would not start.
struct TargetError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// TargetSpec::interrupt ended a wait. The job is dropped; a Worker can still take the next.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

/// The command line of the target's worker. Throws Invalid for an unknown target.
std::vector<std::string> worker_command(const TargetSpec& spec);

struct KnownTarget {
  std::string name;     ///< as given to --target: "onnxruntime", "python:FILE_OR_MODULE"
  std::string summary;  ///< one line
  std::string version;  ///< empty, like `library`, for a missing target and for the user's own
  std::string library;
  std::string problem;  ///< why it would not start, and how to install it; empty if all is well
};

/// As given to --target, up to any colon: "onnxruntime", "python:".
std::vector<std::string> target_names();

/// Starts each built-in target to ask for its version.
std::vector<KnownTarget> known_targets();

}  // namespace opsieve
