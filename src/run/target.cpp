#include "run/target.hpp"
#include "run/installed.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <future>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/suggest.hpp"
#include "run/worker.hpp"

namespace opsieve {
namespace {

struct Entry {
  std::string_view name;
  std::string_view summary;
  /// What brings its runtime, for a target whose plug-in is lib/opsieve/NAME.so; empty for the user's own.
  std::string_view package;
  enum : uint8_t { conda, pip, own_environment } comes_by = conda;
};

constexpr Entry kTargets[] = {
    {"onnxruntime", "ONNX Runtime, with its optimizer off and on", "onnxruntime"},
    {"openvino", "OpenVINO on the CPU", "openvino", Entry::pip},
    {"opencv", "OpenCV's dnn module, with its new and classic engines", "libopencv", Entry::own_environment},
    {"litert", "LiteRT on the CPU, with XNNPACK off and on", "ai-edge-litert", Entry::pip},
    {"libtorch", "LibTorch's CPU kernels, on guarded buffers", "libtorch"},
    {"onednn", "oneDNN's CPU primitives, on guarded buffers", "onednn"},
    {"recorded", "runs nothing, and judges the outputs stored in a case folder"},
    {"python:FILE_OR_MODULE", "any runtime behind a Python function prepare(model)"},
    {"plugin:LIB", "a shared library built against opsieve/target.h"},
    {"aclnn:LIB", "a library of aclnn operators, through AscendCL"},
    {"aicpu:LIB", "a library of AICPU kernels, through launch blocks"},
};

Path plugin_of(const Entry& entry) { return support_folder() / fmt::format("{}.so", entry.name); }

/// Installing a runtime helps only a copy of opsieve that was built with its plug-in.
std::string how_to_install(const Entry& entry) {
  if (!std::filesystem::exists(plugin_of(entry)) || entry.comes_by == Entry::own_environment) {
    return fmt::format(
        "in a checkout, `./dev env opsieve targets` installs {} and builds the target, and "
        "`./dev install DIR` makes a copy that has it",
        entry.package);
  }
  const std::string environment = std::filesystem::weakly_canonical(support_folder() / "env");
  if (entry.comes_by == Entry::pip)
    return fmt::format("`{}/bin/python3 -m pip install --no-deps {}` installs it", environment,
                       entry.package);
  return fmt::format("`conda install -p {} -c conda-forge {}` installs it", environment, entry.package);
}

KnownTarget examine(const Entry& entry) {
  KnownTarget target{std::string(entry.name), std::string(entry.summary)};
  if (entry.package.empty()) return target;
  if (!std::filesystem::exists(plugin_of(entry))) {
    target.problem = "not installed";
  } else {
    try {
      const Worker worker({.target = target.name});
      target.version = worker.info().version;
      target.library = worker.info().library;
    } catch (const TargetError& error) {
      target.problem = error.what();
    }
  }
  if (!target.problem.empty()) target.problem += "; " + how_to_install(entry);
  return target;
}

/// dlopen looks for a bare name on the library path alone, but a user means the file at hand.
std::string library_path(const std::string& name) {
  std::error_code error;
  return std::filesystem::exists(name, error) ? std::filesystem::absolute(name).string() : name;
}

}  // namespace

// A build tree and an installed one are laid out alike.
std::filesystem::path support_folder() {
  // This code is in bin/opsieve, or for a user's own program in lib/libopsieve.so.
  Dl_info home{};
  dladdr(static_cast<const void*>(kTargets), &home);
  const bool in_library = home.dli_fname != nullptr && std::string_view(home.dli_fname).ends_with(".so");
  return std::filesystem::canonical(in_library ? home.dli_fname : "/proc/self/exe")
             .parent_path()
             .parent_path() /
         "lib/opsieve";
}

std::vector<std::string> worker_command(const TargetSpec& spec) {
  const Path folder = support_folder();
  const std::string library = library_path(spec.library);
  const size_t colon = spec.target.find(':');
  const std::string kind = spec.target.substr(0, colon);
  const std::string argument = colon == std::string::npos ? "" : spec.target.substr(colon + 1);

  const auto hosted = [&](const std::string& plugin, const std::string& runtime) {
    std::vector<std::string> command = {folder / "opsieve-worker", plugin, runtime};
    command.append_range(spec.options);
    return command;
  };
  if (kind == "python" || kind == "plugin" || kind == "aclnn" || kind == "aicpu") {
    if (argument.empty()) throw Invalid(fmt::format("target '{0}' needs a file, as in {0}:FILE", kind));
    if (kind == "plugin") return hosted(library_path(argument), library);
    if (kind != "python") return hosted(folder / (kind + ".so"), library_path(argument));
    const std::string python = spec.python.empty() ? (folder / "env/bin/python3").string() : spec.python;
    std::vector<std::string> command = {python, "-u", folder / "opsieve_python.py", argument};
    command.append_range(spec.options);
    return command;
  }
  if (spec.target == "recorded") throw Invalid("target 'recorded' runs nothing: it only judges case folders");
  std::vector<std::string_view> names;
  for (const Entry& entry : kTargets) {
    if (!entry.package.empty() && entry.name == spec.target) {
      if (std::filesystem::exists(plugin_of(entry))) return hosted(plugin_of(entry), library);
      throw TargetError(fmt::format("target '{}' is not installed; {}", entry.name, how_to_install(entry)));
    }
    names.push_back(entry.name);
  }
  throw Invalid(unknown_name("target", spec.target, names));
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Entry& entry : kTargets)
    names.emplace_back(entry.name.contains(':') ? entry.name.substr(0, entry.name.find(':') + 1)
                                                : entry.name);
  return names;
}

std::vector<KnownTarget> known_targets() {
  std::vector<std::future<KnownTarget>> answers;
  for (const Entry& entry : kTargets) answers.push_back(std::async(std::launch::async, examine, entry));
  std::vector<KnownTarget> targets;
  for (auto& answer : answers) targets.push_back(answer.get());
  return targets;
}

}  // namespace opsieve
