#pragma once

#include "report/summary.hpp"

namespace opsieve {

struct Merged {
  Summary summary;
  std::vector<Finding> findings;
  Strings lost_corpora;  ///< that a campaign names, and that are not here
};

/// Takes the campaigns in `folders` into the one in `out`, which the caller has locked. Each counts once,
/// however often and by whatever way it comes. Throws Invalid before anything is written.
Merged unite(const std::vector<Path>& folders, const Path& out);

}  // namespace opsieve
