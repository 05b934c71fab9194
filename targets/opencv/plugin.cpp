// Opens a build of OpenCV's dnn module, and then the calls into it: its interface is C++, so they are a
// library of their own, whose symbols that build supplies.

#include "common/plugin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <opencv2/core/version.hpp>

#include "base/suggest.hpp"

namespace opsieve::opencv {
namespace {

using plugin::Error;

constexpr const char* kConfigurations[] = {"new engine", "classic engine", nullptr};
constexpr const char* kPasses[] = {"fusion", nullptr};
constexpr OpsieveTrait kTraits[] = {
    {OPSIEVE_FLUSHES_SUBNORMALS, -1, "Net::forward sets FPDenormalsIgnoreHintScope, in dnn/src/net_impl.cpp"},
    {OPSIEVE_FLOAT64_AS_FLOAT32, -1, "ElementWiseLayer::forward, in dnn/src/layers/elementwise_layers.cpp"},
    {OPSIEVE_WINOGRAD, 1, "Net::enableWinograd, in opencv2/dnn/dnn.hpp"},
    {}};

/// For each cap: what it adds to the one before, in OpenCV's words, and the nearest level of Intel's IPP.
struct Cap {
  std::string_view name;
  std::string_view features;
  const char* ipp;
};
constexpr Cap kCaps[] = {
    {"sse3", "", "disabled"},
    {"sse4", "SSE4.1,SSE4.2,", "sse42"},
    {"avx", "AVX,", "sse42"},
    {"avx2", "FP16,FMA3,AVX2,", "avx2"},
    {"avx512", "AVX512F,AVX512-COMMON,AVX512-SKX,", nullptr},
};

std::string library_file;
std::string version;
OpsieveTarget target;

/// OpenCV reads these variables as it is loaded.
void cap_instructions(const std::string& name) {
  const auto* cap = std::ranges::find(kCaps, name, &Cap::name);
  if (cap == std::end(kCaps)) {
    std::vector<std::string_view> names;
    for (const Cap& one : kCaps) names.push_back(one.name);
    throw Error{OPSIEVE_REFUSED, unknown_name("isa", name, names)};
  }
  if (cap->ipp != nullptr) setenv("OPENCV_IPP", cap->ipp, 1);
  std::string disabled;
  while (++cap != std::end(kCaps)) disabled += cap->features;
  setenv("OPENCV_CPU_DISABLE", disabled.c_str(), 1);
}

void set_environment(const char* const* options) {
  for (const auto& [key, value] : plugin::split_options(options)) {
    if (key != "isa") throw Error{OPSIEVE_REFUSED, unknown_name("option", key, {{"isa"}})};
    cap_instructions(value);
  }
  unsetenv("OPENCV_FORCE_DNN_ENGINE");
  // Idle threads must not take the cores of other workers, and none may be there when the worker forks.
  setenv("OMP_WAIT_POLICY", "passive", 0);
  setenv("OPENBLAS_NUM_THREADS", "1", 0);
}

std::string default_library() {
  const std::filesystem::path path = plugin::own_folder() / "env-opencv/lib/libopencv_dnn.so";
  if (std::filesystem::exists(path)) return std::filesystem::canonical(path);
  throw Error{OPSIEVE_REFUSED,
              fmt::format("there is no {}; install libopencv, or pass --library", path.string())};
}

void open_library() {
  void* library = dlopen(library_file.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw Error{OPSIEVE_REFUSED, dlerror()};
  const auto ask = [&](const char* symbol) {
    auto* function = reinterpret_cast<int (*)()>(dlsym(library, symbol));
    if (function == nullptr)
      throw Error{OPSIEVE_REFUSED, library_file + " is not OpenCV: no cv::getVersionMajor"};
    return function();
  };
  version = fmt::format("{}.{}.{}", ask("_ZN2cv15getVersionMajorEv"), ask("_ZN2cv15getVersionMinorEv"),
                        ask("_ZN2cv18getVersionRevisionEv"));
}

const OpsieveTarget& open_calls() {
  void* calls = dlopen((plugin::own_folder() / "opencv_calls.so").c_str(), RTLD_NOW);
  if (calls != nullptr) return *reinterpret_cast<decltype(&opsieve_target)>(dlsym(calls, "opsieve_target"))();
  throw Error{
      OPSIEVE_REFUSED,
      fmt::format("{} is of OpenCV {}, and lacks the dnn interface of {} that opsieve was built for. Name "
                  "libopencv_dnn.so, or build opsieve with -DOPENCV_HEADERS=PREFIX/include/opencv5 ({})",
                  library_file, version, CV_VERSION, dlerror())};
}

OpsieveStatus start(const char* library, const char* const* options, OpsieveInfo* info) {
  return plugin::status_of([&] {
    set_environment(options);
    library_file = *library != '\0' ? library : default_library();
    open_library();
    const OpsieveTarget& calls = open_calls();
    calls.start(library, options, info);
    *info = {"opencv", version.c_str(), library_file.c_str(), kConfigurations, kPasses, kTraits};
    target.load = calls.load;
    target.run = calls.run;
    target.unload = calls.unload;
    target.last_error = calls.last_error;
  });
}

constexpr OpsieveTarget kTarget = {
    .version = OPSIEVE_TARGET_VERSION,
    .flags = OPSIEVE_FORK_AFTER_START,
    .start = start,
    .load = [](auto... arguments) { return target.load(arguments...); },
    .run = [](auto... arguments) { return target.run(arguments...); },
    .unload = [](void* model) { target.unload(model); },
    .last_error =
        [] { return target.last_error != nullptr ? target.last_error() : plugin::error_text().c_str(); },
};

}  // namespace
}  // namespace opsieve::opencv

const OpsieveTarget* opsieve_target() { return &opsieve::opencv::kTarget; }
