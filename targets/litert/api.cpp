#include "api.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <tuple>

namespace opsieve::litert {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostMessageBytes = 4096;
std::string messages;

/// What kernels say of a type or a form that they lack. FLOOR_DIV rules out a zero divisor on purpose, even a
/// float, and the integer SQRT and RSQRT a negative value, whose NaN they could not hold.
constexpr std::string_view kLacking[] = {"not supported",           "Unsupported",   "unsupported",
                                         "not currently supported", "nly support",   "Didn't find op",
                                         "does not support",        "Division by 0", "is only defined for"};

ssize_t keep_message(void* /*cookie*/, const char* text, size_t size) {
  const std::string_view line(text, size);
  const bool is_note = line.starts_with("INFO: ") || line.starts_with("WARNING: ");
  if (!is_note && messages.size() < kMostMessageBytes) {
    messages += line;
    std::ignore = write(STDERR_FILENO, text, size);  // for the report, should it crash next
  }
  return static_cast<ssize_t>(size);
}

/// The first error is the cause. The rest, each with its place in the source, only pass it on.
std::string first_error() {
  for (const auto part : std::views::split(messages, '\n')) {
    std::string_view line(part);
    if (line.starts_with("ERROR: ")) line.remove_prefix(7);
    if (!line.empty()) return std::string(line);
  }
  return {};
}

}  // namespace

Api open_library(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) throw Error{OPSIEVE_REFUSED, dlerror()};
  if (dlsym(library, "LiteRtCreateEnvironment") == nullptr)
    throw Error{OPSIEVE_REFUSED, file + " is not libLiteRt.so: it has no LiteRtCreateEnvironment"};
  // This call came in the release in which LiteRtCreateModelFromBuffer got another parameter.
  if (dlsym(library, "LiteRtCreateModelFromFd") == nullptr)
    throw Error{OPSIEVE_REFUSED, file + " is older than LiteRT 2.1.6, and its calls take other parameters"};
  const auto bind = [&]<class Function>(Function*& function, const std::string& name) {
    function = reinterpret_cast<Function*>(dlsym(library, ("LiteRt" + name).c_str()));
    if (function == nullptr) throw Error{OPSIEVE_REFUSED, file + " lacks LiteRt" + name};
  };
  Api api{};
  bind(api.CreateEnvironment, "CreateEnvironment");
  bind(api.CreateModelFromBuffer, "CreateModelFromBuffer");
  bind(api.DestroyModel, "DestroyModel");
  bind(api.GetModelSubgraph, "GetModelSubgraph");
  bind(api.GetNumSubgraphOutputs, "GetNumSubgraphOutputs");
  bind(api.GetSubgraphOutput, "GetSubgraphOutput");
  bind(api.GetRankedTensorType, "GetRankedTensorType");
  bind(api.CreateOptions, "CreateOptions");
  bind(api.DestroyOptions, "DestroyOptions");
  bind(api.SetOptionsHardwareAccelerators, "SetOptionsHardwareAccelerators");
  bind(api.CreateOpaqueOptions, "CreateOpaqueOptions");
  bind(api.AddOpaqueOptions, "AddOpaqueOptions");
  bind(api.CreateCompiledModel, "CreateCompiledModel");
  bind(api.DestroyCompiledModel, "DestroyCompiledModel");
  bind(api.GetCompiledModelOutputTensorLayouts, "GetCompiledModelOutputTensorLayouts");
  bind(api.RunCompiledModel, "RunCompiledModel");
  bind(api.CreateTensorBufferFromHostMemory, "CreateTensorBufferFromHostMemory");
  bind(api.DestroyTensorBuffer, "DestroyTensorBuffer");
  return api;
}

std::string default_library() {
  const fs::path file = plugin::own_folder() / "env" / OPSIEVE_SITE_PACKAGES / "ai_edge_litert/libLiteRt.so";
  std::error_code missing;
  const fs::path found = fs::canonical(file, missing);
  if (!missing) return found;
  throw Error{OPSIEVE_REFUSED, "there is no " + file.string() +
                                   "; install the Python package ai-edge-litert there, or pass --library"};
}

std::string release_of(const std::string& file) {
  constexpr std::string_view kStart = "__version__ = \"";
  std::ifstream source(fs::path(file).parent_path() / "__init__.py");
  for (std::string line; std::getline(source, line);) {
    if (line.starts_with(kStart)) return line.substr(kStart.size(), line.rfind('"') - kStart.size());
  }
  return {};
}

void capture_messages() {
  FILE* stream = fopencookie(nullptr, "w", {.write = keep_message});
  if (stream != nullptr && setvbuf(stream, nullptr, _IOLBF, kMostMessageBytes) == 0) stderr = stream;
}

void forget_messages() { messages.clear(); }

void check(Status status) {
  constexpr Status kAllocationFailure = 2;
  constexpr Status kUnsupported = 5;
  if (status == 0) return;
  // Every error of a kernel comes as the same status, so its words must tell.
  const std::string cause = first_error();
  const bool lacking = status == kUnsupported || std::ranges::any_of(kLacking, [&](std::string_view words) {
                         return cause.contains(words);
                       });
  const OpsieveStatus otherwise = status == kAllocationFailure ? OPSIEVE_OUT_OF_MEMORY : OPSIEVE_REFUSED;
  throw Error{lacking ? OPSIEVE_UNSUPPORTED : otherwise,
              cause.empty() ? "LiteRtStatus " + std::to_string(status) : cause};
}

}  // namespace opsieve::litert
