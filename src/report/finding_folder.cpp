#include "report/finding_folder.hpp"

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "formats/export.hpp"
#include "formats/onnx_export.hpp"
#include "graph/store.hpp"
#include "report/evidence.hpp"
#include "report/kernel_repro.hpp"
#include "report/records.hpp"
#include "report/repro.hpp"
#include "report/summary.hpp"

namespace opsieve {
namespace {

std::vector<std::vector<Tensor>> right_outputs(const Trial& trial) {
  std::vector<std::vector<Tensor>> outputs;
  for (const std::vector<Bounds>& run : trial.expected) {
    outputs.emplace_back();
    for (const Bounds& bounds : run) outputs.back().push_back(representative(bounds));
  }
  return outputs;
}

/// In our form, and in those that others read.
Trial write_case(const Path& folder, const Case& content, const Settings& settings, ModelFormat format) {
  const bool calls = format == ModelFormat::calls;
  Trial trial = make_trial(content, calls ? format : ModelFormat::onnx, settings);
  if (!calls) write_case_folder(folder, trial.content, right_outputs(trial));
  if (format == ModelFormat::tflite) write_file(folder / "model.tflite", export_model(trial.content, format));
  save_case(content, folder / "case.txtpb");
  return trial;
}

bool fits_evidence(const Failure& failure) {
  if (failure.fault != Fault::wrong_value) return true;
  return failure.actual.type == failure.expected.type && failure.actual.shape == failure.expected.shape &&
         failure.mismatch.position >= 0 && failure.mismatch.position < failure.expected.size();
}

}  // namespace

const Operation* blamed_operation(const Finding& finding) {
  const auto& operations = finding.content.main.operations;
  const int node = finding.blame.node;
  return node >= 0 && node < std::ssize(operations) ? &operations[node] : nullptr;
}

bool fails_everywhere(const Finding& finding) {
  return std::ranges::contains(finding.others, Verdict::failed, &Opinion::verdict) &&
         !std::ranges::contains(finding.others, Verdict::pass, &Opinion::verdict);
}

std::string_view cause_id(std::string_view id, std::string_view label) {
  return label.empty() ? id : id.substr(std::min(label.size() + 1, id.size()));
}

bool is_finding_id(std::string_view text) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !text.empty() && !text.starts_with('.') && std::ranges::all_of(text, fits);
}

Path earlier_folder(size_t index) { return Path("earlier") / std::to_string(index); }

void write_finding(const Path& folder, const Finding& finding, const Subject& subject) {
  const bool calls = subject.info.format == ModelFormat::calls;
  const Subject target = anchored(subject);
  replace_folder(folder, [&](const Path& part) {
    const Trial trial = write_case(part, finding.content, finding.failure.settings, subject.info.format);
    for (const auto& [index, earlier] : std::views::enumerate(finding.earlier))
      write_case(part / earlier_folder(index), *earlier.content, earlier.settings, subject.info.format);
    write_evidence(part, finding.failure);
    write_finding_record(part, finding, target);
    write_file(part / "report.md", markdown_report(finding, target));
    if (calls) {
      write_kernel_repro(part, finding, trial, target);
    } else {
      write_repro(part, finding, trial.job, target);
    }
  });
}

Finding read_finding(const Path& folder, Subject* subject) {
  Finding finding = read_finding_record(folder, subject);
  finding.content = load_case(folder / "case.txtpb");
  for (const auto& [index, earlier] : std::views::enumerate(finding.earlier))
    earlier.content = std::make_shared<const Case>(load_case(folder / earlier_folder(index) / "case.txtpb"));
  read_evidence(folder, finding.failure);
  const std::string record = (folder / "finding.json").string();
  if (!is_finding_id(finding.id))
    throw Invalid(record + ": an ID has only letters, digits, '-', '_' and '.'");
  if (!fits_evidence(finding.failure))
    throw Invalid(record + " does not fit the tensors in the folder evidence");
  return finding;
}

std::vector<Finding> read_findings(const Path& folder) {
  std::vector<Finding> findings;
  if (!std::filesystem::is_directory(folder / "findings")) return findings;
  const Counts counts = read_counts(folder);
  for (const auto& entry : std::filesystem::directory_iterator(folder / "findings")) {
    // A hidden folder is one that was being written.
    if (!entry.is_directory() || entry.path().filename().string().starts_with('.')) continue;
    Finding& finding = findings.emplace_back(read_finding(entry.path()));
    if (const auto count = counts.find(finding.id); count != counts.end()) finding.count = count->second;
  }
  std::ranges::sort(findings, {}, rank_of);
  return findings;
}

}  // namespace opsieve
