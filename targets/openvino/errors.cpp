#include "errors.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace opsieve::openvino {
namespace {

/// Words with which OpenVINO owns up to a missing feature; nearly all its errors have the one code
/// GENERAL_ERROR. A message that calls a valid model wrong does not belong here: that is a finding.
constexpr std::string_view kAdmissions[] = {
    "No conversion rule found",
    // The spellings of "we do not do that".
    "not supported",
    "Unsupported",
    "unsupported",
    "Not Implemented",
    "not implemented",
    "doesn't support",
    "Doesn't support",
    "does not support",
    "Unknown activation function",
    "Bad format for f8 conversion",
    // The same, put as the list of what it does do.
    "only support",
    "Only support",
    "supports only",
    "supported only",
    "Input must be 4-dimensional",
    "No nested TensorIterator",
    "element type must be",
    "must be divisible by the block size",
    "Col2Im '",
    "must be a 1D input of shape [2]",
    "REFLECT padding mode requires",
    "Scalar value can't be derived",
    "Batch size is zero",
    "Channel count is zero",
    "equal zero for low precision floating point",
    // It needs a size, a rank or a value before it runs.
    "needs to be known",
    "must be static",
    "must be known",
    "has to be known",
    "Shape{1} constant",
    "must be a constant",
    "must have static",
    "cannot operate with dynamic",
};

/// These sound alike, but speak of what no ONNX model holds: the front end has misread it.
constexpr std::string_view kMisreadings[] = {"NullNode operation",
                                             "Scalars are not supported as MatMul inputs"};

constexpr std::string_view kAllocationFailures[] = {"bad_alloc", "Failed to allocate"};

/// The starts of lines that say nothing of the cause.
constexpr std::string_view kWrappers[] = {"Exception from src/inference/",
                                          "Check 'false' failed at src/frontends/common",
                                          "FrontEnd API failed with",
                                          "Model wasn't fully converted",
                                          "Summary:",
                                          "-- Conversion is failed for",
                                          "Shape inference input shapes"};

/// Where in `onnx` the node is that a text names by its outputs, as in "<Node(GRU): , t3>".
size_t place_of_node(std::string_view text, std::string_view onnx) {
  const size_t start = text.find("<Node(");
  if (start == std::string_view::npos) return start;
  const std::string_view node = text.substr(start, text.find('>', start) - start);
  const std::string_view name = node.substr(node.rfind(' ') + 1);
  // A string is stored behind its length, and the first node to mention a value is the one that computes it.
  return name.empty() ? std::string_view::npos
                      : onnx.find(static_cast<char>(name.size()) + std::string(name));
}

}  // namespace

OpsieveStatus classify(ov_status_e code, std::string_view message) {
  const auto said = [&](std::string_view phrase) { return message.contains(phrase); };
  if (std::ranges::any_of(kAllocationFailures, said)) return OPSIEVE_OUT_OF_MEMORY;
  if (std::ranges::any_of(kMisreadings, said) && !said(kAdmissions[0])) return OPSIEVE_REFUSED;
  return code == NOT_IMPLEMENTED || std::ranges::any_of(kAdmissions, said) ? OPSIEVE_UNSUPPORTED
                                                                           : OPSIEVE_REFUSED;
}

std::string_view first_refusal(std::string_view message, std::string_view onnx) {
  constexpr std::string_view kNextPart = "\n-- ";
  std::string_view first = message;
  size_t earliest = std::string_view::npos;
  for (size_t at = message.find(kNextPart); at != std::string_view::npos;) {
    const size_t next = message.find(kNextPart, at + 1);
    const std::string_view part = message.substr(at, next - at);
    const size_t place = place_of_node(part, onnx);
    if (place < earliest && classify(GENERAL_ERROR, part) == OPSIEVE_REFUSED) {
      earliest = place;
      first = part;
    }
    at = next;
  }
  return first;
}

std::string root_cause(std::string_view message) {
  std::vector<std::string_view> lines;
  for (const auto piece :
       std::views::split(message.substr(0, message.find("To facilitate the conversion")), '\n')) {
    const std::string_view line(piece);
    const auto starts = [&](std::string_view words) { return line.starts_with(words); };
    if (!line.empty() && std::ranges::none_of(kWrappers, starts)) lines.push_back(line);
  }
  if (lines.empty()) return std::string(message);
  std::string text;
  for (const std::string_view line : lines | std::views::take(lines.size() - 1))
    text.append(line).append("\n");
  return text.append(text.empty() ? "" : "Because: ").append(lines.back());
}

}  // namespace opsieve::openvino
