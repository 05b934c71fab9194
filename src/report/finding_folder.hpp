#pragma once

#include <tuple>

#include "base/files.hpp"
#include "report/subject.hpp"
#include "triage/finding.hpp"

namespace opsieve {

/// Sorts the gravest first, and then the most frequent.
inline auto rank_of(const Finding& finding) {
  return std::tuple(finding.severity, -finding.count, std::string_view(finding.id));
}

/// Null if no node is blamed.
const Operation* blamed_operation(const Finding& finding);

/// Whether other targets ran the case and all failed too, so that the bounds or the case may be what is
/// wrong.
bool fails_everywhere(const Finding& finding);

/// An ID without its target's label: what it would be in a campaign of that target alone.
std::string_view cause_id(std::string_view id, std::string_view label);

/// Whether the text is fit to be an ID, and so the name of a folder.
bool is_finding_id(std::string_view text);

/// Where in a finding's folder one of its earlier cases lies.
Path earlier_folder(size_t index);

/// Writes one finding's folder atomically: its case in both forms, the evidence, finding.json, report.md and
/// repro.py. One of a library of kernels has repro.cpp in place of that and the ONNX files.
void write_finding(const Path& folder, const Finding& finding, const Subject& subject);

/// Reads one finding's folder. Throws Invalid.
Finding read_finding(const Path& folder, Subject* subject = nullptr);

/// Those under DIR/findings, the gravest first, with the counts of DIR/summary.json.
std::vector<Finding> read_findings(const Path& folder);

/// The text of report.md.
std::string markdown_report(const Finding& finding, const Subject& subject);

}  // namespace opsieve
