#include "report/repro.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/evidence.hpp"
#include "report/facts.hpp"
#include "report/finding_folder.hpp"
#include "report/python_source.hpp"
#include "report/templates.hpp"
#include "report/text.hpp"
#include "run/installed.hpp"

namespace opsieve {
namespace {

using Json = nlohmann::json;

/// Whether the script must keep an eye on time and memory.
bool needs_watching(Fault fault) {
  return fault == Fault::crash || fault == Fault::hang || fault == Fault::memory;
}

/// NumPy has no bfloat16 and the like, so most runtimes' Python calls do not take them.
bool has_exotic_ends(const Graph& graph) {
  const auto is_exotic = [&](OperandId id) { return graph.operands[id].type >= DType::bfloat16; };
  return std::ranges::any_of(graph.inputs, is_exotic) || std::ranges::any_of(graph.outputs, is_exotic);
}

/// Up to the run that fails: the ones before it may have left something behind.
std::string input_sets(PythonSource& source, const Job& job, int failing_run, const Path& folder = {}) {
  Strings sets;
  for (int run = 0; run < std::ssize(job.runs) && run <= std::max(failing_run, 0); ++run) {
    Strings arrays;
    for (const Tensor& input : job.runs[run]) {
      arrays.push_back(source.array(
          input, (folder / fmt::format("test_data_set_{}/input_{}.pb", run, arrays.size())).string()));
    }
    sets.push_back(python_list("[", arrays, "]"));
  }
  return python_list("[", sets, "]");
}

Json earlier_cases(PythonSource& source, const History& history) {
  Json cases = Json::array();
  for (const auto& [content, settings] : history) {
    const Path folder = earlier_folder(cases.size());
    const Job job = job_of(*content, ModelFormat::onnx, settings);
    cases.push_back({{"folder", folder.string()},
                     {"configuration", settings.configuration},
                     {"input_sets", indented(input_sets(source, job, content->run_count(), folder), 8)}});
  }
  return cases;
}

Json expectation(PythonSource& source, const Failure& failure) {
  const Bounds& bounds = failure.expected;
  if (bounds.type == DType::none) return nullptr;
  Json json = {{"output", failure.operand},
               {"dtype", python_dtype(bounds.type)},
               {"shape", Json(bounds.shape).dump()}};
  if (failure.fault != Fault::wrong_value) return json;
  const Ends ends = ends_of(bounds);
  const auto array = [&](const Tensor& tensor, std::string_view file) {
    return indented(source.array(tensor, file), 4);
  };
  const bool floats = is_float(bounds.type);
  const bool has_grid = floats && bounds.grid != DType::none && bounds.grid != bounds.type;
  json.update({{"lowest", array(ends.lowest, kLowestFile)},
               {"highest", ends.highest == ends.lowest ? "lowest" : array(ends.highest, kHighestFile)},
               {"may_be_nan", floats && ends.may_be_nan ? array(*ends.may_be_nan, kMayBeNanFile) : ""},
               {"signed_zeros", floats && bounds.signed_zeros},
               {"grid", has_grid ? python_dtype(bounds.grid) : ""}});
  return json;
}

/// OpenCV's Python package turns 64-bit integers into int32, and only its new engine turns them back.
bool python_alters_inputs(const TargetSpec& spec, const Job& job) {
  const auto is_altered = [&](const Tensor& input) {
    if (input.type != DType::int64 && input.type != DType::uint64) return false;
    const int64_t least = input.type == DType::int64 ? INT32_MIN : 0;
    return job.settings.configuration > 0 ||
           std::ranges::any_of(input.integers(), [&](int64_t x) { return x < least || x > INT32_MAX; });
  };
  return spec.target == "opencv" &&
         std::ranges::any_of(job.runs, [&](const auto& run) { return std::ranges::any_of(run, is_altered); });
}

/// Names the template that loads and runs a model. A built-in target without one goes through its plug-in.
Json runtime_of(const TargetSpec& spec, const Job& job) {
  const size_t colon = spec.target.find(':');
  const std::string kind = spec.target.substr(0, colon);
  std::string file = fmt::format("runtimes/{}.py.inja", kind);
  std::string argument = colon == std::string::npos ? "" : spec.target.substr(colon + 1);
  if (template_file(file).empty() || python_alters_inputs(spec, job)) {
    file = "runtimes/plugin.py.inja";
    argument = worker_command(spec).at(1);
  }
  return {{"file", file},
          {"argument", argument},
          {"library", spec.library},
          {"options", spec.options},
          {"folder", support_folder().string()}};
}

}  // namespace

int tries_for(double rate) {
  if (rate >= 1) return 1;
  return static_cast<int>(
      std::clamp(std::ceil(std::log(1e-3) / std::log1p(-std::max(rate, 1e-3))), 5.0, 1000.0));
}

void write_repro(const Path& folder, const Finding& finding, const Job& job, const Subject& subject) {
  const Failure& failure = finding.failure;
  const bool tflite = subject.info.format == ModelFormat::tflite;
  const bool needs_onnx = subject.spec.target != "litert";
  PythonSource source(folder, needs_onnx);
  Strings passes;
  for (const std::string& pass : failure.settings.disabled_passes) passes.push_back(python_text(pass));

  Json data = facts_of(finding, subject);
  data.update({{"model", tflite ? "" : indented(source.model(job.model), 4)},
               {"tflite", tflite},
               {"needs_onnx", needs_onnx},
               {"input_sets", indented(input_sets(source, job, failure.run), 4)},
               {"expected", expectation(source, failure)},
               {"output_count", finding.content.main.outputs.size()},
               {"valid", finding.content.broken.empty()},
               {"error", failure.message.substr(0, failure.message.find_first_of("\r\n"))},
               {"only_optimized", finding.blame.optimizer && failure.settings.configuration > 0},
               {"configuration", failure.settings.configuration},
               {"threads", failure.settings.threads},
               {"disabled_passes", passes.empty() ? "" : python_list("[", passes, "]")},
               {"earlier_cases", earlier_cases(source, finding.earlier)},
               {"exotic", has_exotic_ends(finding.content.main) ||
                              std::ranges::any_of(finding.earlier,
                                                  [](const Earlier& earlier) {
                                                    return has_exotic_ends(earlier.content->main);
                                                  })},
               {"tries", tries_for(finding.rate)},
               {"watched", needs_watching(failure.fault)},
               {"refused", failure.fault == Fault::refused},
               {"judges_outputs", failure.fault <= Fault::wrong_type},
               {"lacks_output", failure.fault == Fault::wrong_type && failure.actual.type == DType::none},
               {"seconds", subject.spec.timeout_seconds * (2 + std::max(failure.run, 0))},
               {"memory_mib", subject.spec.memory_limit_bytes >> 20},
               {"runtime", runtime_of(subject.spec, job)}});
  data["reads_files"] = source.reads_files();

  const std::string runtime = data["runtime"]["file"];
  for (const std::string part : {"imports", "code"}) {
    data["part"] = part;
    data["runtime"][part] = render(runtime, data);
  }
  data["needs_ctypes"] =
      failure.fault == Fault::wrong_value || data["runtime"]["code"].get<std::string>().contains("ctypes.");
  data["child"] = render("child.py.inja", data);
  write_file(folder / "repro.py", render("repro.py.inja", data));
}

}  // namespace opsieve
