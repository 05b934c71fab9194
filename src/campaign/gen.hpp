#pragma once

#include <atomic>

#include "base/files.hpp"
#include "generate/options.hpp"
#include "run/target.hpp"

namespace opsieve {

struct GenOptions {
  GenerateOptions generate;
  std::optional<TargetSpec> target;  ///< leave out what this one calls unsupported
  Path folder;
  int64_t cases = 0;
  int jobs = 1;
};

/// Writes valid cases as case folders, with outputs from the middle of their bounds. The bytes do not depend
/// on `jobs`. Gives how many it wrote, which is all unless `stop` is set.
int64_t write_cases(const GenOptions& options, const std::atomic<bool>& stop);

}  // namespace opsieve
