#include "campaign/gen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "campaign/probes.hpp"
#include "campaign/screen.hpp"
#include "formats/onnx_export.hpp"
#include "generate/generator.hpp"
#include "graph/store.hpp"

namespace opsieve {
namespace {

constexpr int kHopeless = 5000;

void write_case(const GenOptions& options, int64_t number, const Case& content,
                const std::vector<std::vector<Bounds>>& expected, std::string_view tflite = {}) {
  std::vector<std::vector<Tensor>> outputs;
  for (const auto& run : expected) {
    auto& tensors = outputs.emplace_back();
    for (const Bounds& bounds : run) tensors.push_back(representative(bounds));
  }
  replace_folder(options.folder / fmt::format("case-{}-{:06}", options.generate.seed, number),
                 [&](const Path& folder) {
                   write_case_folder(folder, content, outputs);
                   // ONNX has no word for a layout.
                   const auto is_laid_out = [](const Operand& operand) { return operand.layout.has_value(); };
                   if (std::ranges::any_of(content.main.operands, is_laid_out))
                     save_case(content, folder / "case.txtpb");
                   if (!tflite.empty()) write_file(folder / "model.tflite", tflite);
                 });
}

/// On one thread, since each case depends on what was learnt from those before it.
int64_t write_supported(const GenOptions& options, const std::atomic<bool>& stop) {
  Worker worker(*options.target);
  GenerateOptions fitted = fitted_to({&worker, 1}, options.generate);
  const bool tflite = fitted.format == ModelFormat::tflite;
  const Scope scope(fitted);
  Screen screen(worker, scope);
  int64_t written = 0;
  for (int misses = 0; written < options.cases && !stop;) {
    if (const auto tried = screen.try_next()) {
      misses = 0;
      write_case(options, written++, tried->trial.content, tried->trial.expected,
                 tflite ? tried->trial.job.model : "");
    } else if (++misses == kHopeless) {
      throw TargetError("the target calls every model unsupported");
    }
  }
  return written;
}

}  // namespace

int64_t write_cases(const GenOptions& options, const std::atomic<bool>& stop) {
  const Scope scope(options.generate);
  std::filesystem::create_directories(options.folder);
  if (options.target) return write_supported(options, stop);
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    int64_t written = 0;
    for (int64_t index = 0; !stop && (index = next++) < options.cases; ++written) {
      const Generated generated = generate(scope, index);
      write_case(options, index, generated.content, generated.expected.outputs);
    }
    return written;
  };
  std::vector<std::future<int64_t>> jobs;
  for (int job = 0; job < options.jobs; ++job) jobs.push_back(std::async(std::launch::async, work));
  int64_t written = 0;
  for (auto& job : jobs) written += job.get();
  return written;
}

}  // namespace opsieve
