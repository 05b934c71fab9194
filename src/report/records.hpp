#pragma once

#include "report/finding_folder.hpp"

// summary.json and finding.json. Every later release must read what this one writes: add keys, and never
// rename one or change its meaning without raising the format's number.
namespace opsieve {

void write_finding_record(const Path& folder, const Finding& finding, const Subject& subject);

/// All but the cases and the tensors of the failure. Throws Invalid.
Finding read_finding_record(const Path& folder, Subject* subject);

}  // namespace opsieve
