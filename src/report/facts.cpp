#include "report/facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "graph/describe.hpp"
#include "graph/large.hpp"
#include "graph/malformed.hpp"
#include "ops/own.hpp"
#include "report/finding_folder.hpp"
#include "report/kernel_repro.hpp"
#include "report/templates.hpp"
#include "report/text.hpp"
#include "triage/leeway.hpp"

namespace opsieve {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostWrongElements = 8;
constexpr int64_t kMostValues = 16;

std::string_view severity_text(Severity severity) {
  constexpr std::array<std::string_view, 5> kTexts = {"wrong on ordinary values", "crash, hang or blow-up",
                                                      "valid model refused", "wrong on special values",
                                                      "crash on an invalid model"};
  return kTexts.at(static_cast<size_t>(severity));
}

std::string rule_of_values(const Bounds& bounds, Miss miss) {
  switch (miss) {
    case Miss::value:
      return is_float(bounds.type)
                 ? "Each element must lie in the expected range, which allows for rounding, any order of "
                   "summation, "
                   "fused multiply-add and wider intermediates."
                 : "Integer and Boolean results must be exact. A range is given only where ONNX or earlier "
                   "rounding leaves a choice.";
    case Miss::stray_nan:
      return "These inputs cannot give NaN.";
    case Miss::stray_infinity:
      return "These inputs cannot give that infinity.";
    case Miss::lost_nan:
      return "The result must be NaN, not a number.";
    case Miss::lost_infinity:
      return "The result must be infinite.";
    case Miss::lost_rounding:
      return fmt::format("The model converts to {0}, so each result must be a value that {0} can hold.",
                         bounds.grid);
    case Miss::zero_sign:
      return "A zero that is only moved or selected must keep its sign.";
  }
  return {};
}

std::string rule_of(const Finding& finding, const TargetSpec& spec) {
  const std::string& broken = finding.content.broken;
  if (const std::string_view rule = malformation_of(finding.content); !rule.empty())
    return fmt::format("The call is malformed on purpose: it breaks the rule \"{}\". It must be refused.",
                       rule);
  if (!broken.empty() && finding.failure.fault != Fault::input_changed) {
    return fmt::format(
        "The model is invalid on purpose: it breaks the rule \"{}\". It should be refused with an error.",
        broken);
  }
  switch (finding.failure.fault) {
    case Fault::wrong_value:
      return rule_of_values(finding.failure.expected, finding.failure.mismatch.miss);
    case Fault::wrong_shape:
      return "The outputs must have the number and shapes that ONNX defines.";
    case Fault::wrong_type:
      return "Each output must have the element type that ONNX defines.";
    case Fault::input_changed:
      return "The caller's inputs must be left as they were.";
    case Fault::crash:
      return "A valid model must not end the process.";
    case Fault::hang:
      return fmt::format("A model of this size must finish within {:g} s.", spec.timeout_seconds);
    case Fault::memory:
      return fmt::format("A model of this size must run within {} MiB.", spec.memory_limit_bytes >> 20);
    case Fault::refused:
    case Fault::bad_parameter:
    case Fault::internal_error:
      return "A valid model must run, or be turned down as unsupported.";
    case Fault::device_fault:
      return "A call must not fault the device.";
    case Fault::timed_out:
      return "A call of this size must finish within the target's own time limit.";
    case Fault::read_outside:
    case Fault::write_outside:
      return "A kernel must stay within its operands and the workspace that it asked for.";
    case Fault::gap_written:
      return "The gaps of a strided output belong to other tensors, and a blocked output's padding must be "
             "zero.";
    case Fault::unwritten:
      return "A kernel must write every element of its outputs.";
    case Fault::accepted:
      break;
    case Fault::leak:
      return "Once a call is released, it must have freed what it allocated.";
  }
  return {};
}

std::string configuration_text(const TargetInfo& info, int index) {
  return index >= 0 && index < std::ssize(info.configurations) ? info.configurations[index]
                                                               : fmt::format("configuration {}", index);
}

std::string blame_text(const Finding& finding, const TargetInfo& info, const Strings& names) {
  Strings sentences;
  if (const Operation* operation = blamed_operation(finding);
      operation != nullptr && !operation->outputs.empty()) {
    sentences.push_back(fmt::format("It first goes wrong at the {} that computes {}.", operation->op,
                                    names[operation->outputs.front()]));
  }
  const bool is_optimizer = configuration_text(info, 0).starts_with("optimizer");
  if (finding.blame.optimizer) {
    sentences.push_back(fmt::format("{} is well with {}.",
                                    is_optimizer ? "The optimizer is at fault: all" : "All",
                                    configuration_text(info, 0)));
  } else if (is_optimizer && finding.failure.settings.configuration == 0) {
    sentences.emplace_back("The optimizer plays no part.");
  }
  if (!finding.blame.pass.empty()) {
    sentences.push_back(fmt::format("Switching off the pass {} cures it.", finding.blame.pass));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

std::string settings_text(const Settings& settings, const TargetInfo& info) {
  std::string text = fmt::format("{} thread{}", settings.threads, settings.threads == 1 ? "" : "s");
  if (info.configurations.size() > 1) text = configuration_text(info, settings.configuration) + ", " + text;
  if (!settings.disabled_passes.empty())
    text += fmt::format(", without {}", fmt::join(settings.disabled_passes, ", "));
  return text;
}

/// The listing of a case shows the inputs of its first run only.
std::string later_inputs(const Case& content, int run, const Strings& names) {
  if (run < 1 || run >= content.run_count()) return "";
  std::string text;
  const std::vector<Tensor> inputs = content.inputs(run);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    Strings values;
    for (int64_t at = 0; at < std::min(input.size(), kMostValues); ++at)
      values.push_back(input.element_text(at));
    if (input.size() > kMostValues) values.emplace_back("...");
    text += fmt::format("{}: {}{} = {{{}}}\n", printable_line(names[content.main.inputs[i]]), input.type,
                        shape_text(input.shape), fmt::join(values, ", "));
  }
  return text;
}

std::string earlier_listing(const History& history) {
  Strings listings;
  for (const Earlier& earlier : history) listings.push_back(describe(*earlier.content));
  return fmt::to_string(fmt::join(listings, "\n"));
}

/// The worst, then the first few others.
Json wrong_elements(const Failure& failure) {
  Json rows = Json::array();
  if (failure.fault != Fault::wrong_value) return rows;
  const auto add = [&](int64_t at) {
    rows.push_back({{"index", shape_text(index_at(at, failure.actual.shape))},
                    {"expected", failure.expected.element_text(at)},
                    {"actual", failure.actual.element_text(at)}});
  };
  add(failure.mismatch.position);
  const std::vector<bool> missed = missed_elements(failure.expected, failure.actual);
  for (int64_t at = 0; at < std::ssize(missed) && rows.size() < kMostWrongElements; ++at) {
    if (missed[at] && at != failure.mismatch.position) add(at);
  }
  return rows;
}

/// The output that is wrong, or the input that was changed.
std::string operand_text(const Finding& finding, const Strings& names) {
  const Graph& graph = finding.content.main;
  const auto& ids = finding.failure.fault == Fault::input_changed ? graph.inputs : graph.outputs;
  const int index = finding.failure.operand;
  return index >= 0 && index < std::ssize(ids) ? names[ids[index]] : "";
}

Strings opinions_text(const Finding& finding) {
  constexpr size_t kLongest = 200;
  Strings lines;
  for (const auto& [label, verdict, message] : finding.others) {
    const std::string_view words = verdict == Verdict::failed ? "fails too: " : "does not support it: ";
    lines.push_back(printable_line(verdict == Verdict::pass
                                       ? label + " passes"
                                       : fmt::format("{} {}{}", label, words, message.substr(0, kLongest))));
  }
  return lines;
}

std::string specification_of(const Operation* operation) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  if (operation == nullptr || is_own(operation->op) || !std::ranges::all_of(operation->op, is_plain))
    return "";
  return fmt::format("https://onnx.ai/onnx/operators/onnx__{}.html", operation->op);
}

}  // namespace

std::string target_text(const TargetInfo& info) {
  return printable_line(info.version.empty() ? info.name : info.name + " " + info.version);
}

Strings traits_text(const TargetInfo& info, int configuration) {
  Strings lines = trait_lines(info, configuration);
  for (std::string& line : lines) line = printable_line(line);
  return lines;
}

Json facts_of(const Finding& finding, const Subject& subject) {
  const Failure& failure = finding.failure;
  const Strings names = operand_names(finding.content.main);
  Strings frames;
  for (const std::string& frame : failure.crash.frames) frames.push_back(printable_line(frame));
  return {
      {"id", printable_line(finding.id)},
      {"title", printable_line(finding.title)},
      {"kind", name_of(failure.fault)},
      {"severity", severity_text(finding.severity)},
      {"target", target_text(subject.info)},
      {"library", printable_line(Path(subject.spec.library).filename().string())},
      {"machine", printable_line(subject.machine)},
      {"settings", printable_line(settings_text(failure.settings, subject.info))},
      {"flaky", finding.rate < 1 ? fmt::format("{:.2g}% of tries", std::min(100 * finding.rate, 99.0)) : ""},
      {"earlier", finding.earlier.size()},
      {"earlier_listing", printable_lines(earlier_listing(finding.earlier))},
      {"opset", finding.content.opset},
      {"listing", printable_lines(describe(finding.content))},
      {"calls", subject.info.format == ModelFormat::calls},
      {"operands", subject.info.format == ModelFormat::calls ? operand_rows(finding.content) : Json::array()},
      {"run", failure.run + 1},
      {"later_inputs", printable_lines(later_inputs(finding.content, failure.run, names))},
      {"operand", printable_line(operand_text(finding, names))},
      {"message", printable_lines(failure.message)},
      {"elements", wrong_elements(failure)},
      {"large", is_large(finding.content)},
      {"wrong_count", failure.mismatch.count},
      {"element_count", failure.expected.size()},
      {"rule", printable_line(rule_of(finding, subject.spec))},
      {"target_traits", failure.fault == Fault::wrong_value
                            ? traits_text(subject.info, failure.settings.configuration)
                            : Strings()},
      {"blame", printable_line(blame_text(finding, subject.info, names))},
      {"specification", specification_of(blamed_operation(finding))},
      {"label", printable_line(finding.label)},
      {"others", opinions_text(finding)},
      {"fails_everywhere", fails_everywhere(finding)},
      {"frames", printable_lines(fmt::to_string(fmt::join(frames, "\n")))},
      {"sanitizer", printable_lines(failure.crash.sanitizer_report)},
      {"output", printable_lines(failure.crash.output)},
  };
}

std::string markdown_report(const Finding& finding, const Subject& subject) {
  return render("report.md.inja", facts_of(finding, subject));
}

}  // namespace opsieve
