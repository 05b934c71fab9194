// ONNX Runtime over its C API. The library is opened at run time, so that any build can be tested.

#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "errors.hpp"
#include "opsieve/observe.h"
#include "options.hpp"
#include "passes.hpp"

namespace opsieve::ort {
namespace {

using plugin::Error;
using plugin::status_of;

constexpr const char* kConfigurations[] = {"optimizer off", "optimizer on", nullptr};

/// `y = Identity(x)` on a float, in opset 13.
constexpr char kWarmUpModel[] =
    "\x08\x07\x42\x02\x10\x0d\x3a\x2b\x0a\x10\x0a\x01x\x12\x01y\x22\x08Identity\x12\x01g"
    "\x5a\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01\x62\x09\x0a\x01y\x12\x04\x0a\x02\x08\x01";

const OrtApi* api = nullptr;
OrtEnv* environment = nullptr;
OrtMemoryInfo* cpu_memory = nullptr;
OrtAllocator* allocator = nullptr;
std::string library_file;
UserOptions user_options;

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::string message = api->GetErrorMessage(status);
  const OpsieveStatus kind = classify(api->GetErrorCode(status), message);
  api->ReleaseStatus(status);
  throw Error{kind, message};
}

struct Release {
  void operator()(OrtSession* session) const { api->ReleaseSession(session); }
  void operator()(OrtSessionOptions* options) const { api->ReleaseSessionOptions(options); }
  void operator()(OrtTensorTypeAndShapeInfo* info) const { api->ReleaseTensorTypeAndShapeInfo(info); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Release>;

/// Names or values, in the plain array that Run takes.
template <class Item>
struct List {
  List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  ~List() { reset(0); }

  void reset(size_t size) {
    for (Item* item : items) release(item);
    items.assign(size, nullptr);
  }
  static void release(OrtValue* value) { api->ReleaseValue(value); }
  static void release(char* name) { allocator->Free(allocator, name); }

  std::vector<Item*> items;
};

Owned<OrtSessionOptions> session_options(const OpsieveSettings& settings) {
  Owned<OrtSessionOptions> owned;
  check(api->CreateSessionOptions(std::out_ptr(owned)));
  OrtSessionOptions* options = owned.get();
  check(api->SetSessionGraphOptimizationLevel(
      options, settings.configuration == 0 ? ORT_DISABLE_ALL : ORT_ENABLE_ALL));
  check(api->SetIntraOpNumThreads(options, settings.threads));
  check(api->SetSessionLogSeverityLevel(
      options, opsieve_is_observed() != 0 ? ORT_LOGGING_LEVEL_INFO : ORT_LOGGING_LEVEL_FATAL));
  // An arena costs more to set up than a small model takes to run, and hides overruns from sanitizers.
  check(api->DisableCpuMemArena(options));
  // Idle threads must not take the cores of other workers.
  if (settings.threads > 1)
    check(api->AddSessionConfigEntry(options, "session.intra_op.allow_spinning", "0"));

  std::string disabled;
  for (const char* const* pass = settings.disabled_passes; *pass != nullptr; ++pass) {
    disabled.append(disabled.empty() ? "" : ";").append(*pass);
  }
  if (!disabled.empty()) {
    check(api->AddSessionConfigEntry(options, "optimization.disable_specified_optimizers", disabled.c_str()));
  }
  check(user_options.apply(options));
  return owned;
}

// The C API numbers types as ONNX does, but for three: float8e8m0, uint2 and int2 are 24, 25 and 26 in ONNX,
// and 26, 24 and 25 there. Releases around 1.26 take ONNX's numbers for inputs all the same.
bool inputs_take_onnx_numbers = false;

int32_t onnx_type(int32_t api_type) {
  return api_type == 26 ? 24 : api_type + (api_type == 24 || api_type == 25);
}

int32_t input_type(int32_t type) {
  if (inputs_take_onnx_numbers) return type;
  return type == 24 ? 26 : type - (type == 25 || type == 26);
}

OrtValue* wrap(const OpsieveTensor& tensor) {
  OrtValue* value = nullptr;
  const auto type = static_cast<ONNXTensorElementDataType>(input_type(tensor.type));
  check(api->CreateTensorWithDataAsOrtValue(cpu_memory, const_cast<void*>(tensor.data), tensor.size,
                                            tensor.shape, tensor.rank, type, &value));
  return value;
}

OpsieveTensor view(OrtValue* value, std::vector<int64_t>& shape) {
  int is_tensor = 0;
  if (value != nullptr) check(api->IsTensor(value, &is_tensor));
  if (is_tensor == 0) return {};
  Owned<OrtTensorTypeAndShapeInfo> info;
  check(api->GetTensorTypeAndShape(value, std::out_ptr(info)));
  ONNXTensorElementDataType type = {};
  size_t rank = 0;
  void* data = nullptr;
  check(api->GetTensorElementType(info.get(), &type));
  check(api->GetDimensionsCount(info.get(), &rank));
  shape.resize(rank);
  check(api->GetDimensions(info.get(), shape.data(), rank));
  check(api->GetTensorMutableData(value, &data));
  OpsieveTensor tensor = {onnx_type(type), static_cast<int32_t>(rank), shape.data(), data};
  tensor.size = opsieve_data_size(tensor.type, tensor.shape, tensor.rank);
  return tensor;
}

/// Learns the numbering of inputs from what becomes of an int2. A release without that type has no say.
void probe_type_numbers() {
  constexpr int32_t kInt2 = 26;
  const char data = 0;
  std::vector<int64_t> shape;
  List<OrtValue> probe;
  status_of([&] {
    probe.items.push_back(wrap({.type = kInt2, .data = &data, .size = 1}));
    inputs_take_onnx_numbers = view(probe.items[0], shape).type != kInt2;
  });
}

class Model {
 public:
  Model(std::string_view onnx, const OpsieveSettings& settings) {
    const auto options = session_options(settings);
    check(api->CreateSessionFromArray(environment, onnx.data(), onnx.size(), options.get(),
                                      std::out_ptr(session_)));
    read_names(api->SessionGetInputCount, api->SessionGetInputName, input_names_);
    read_names(api->SessionGetOutputCount, api->SessionGetOutputName, output_names_);
  }

  const std::vector<OpsieveTensor>& run(const OpsieveTensor* inputs, size_t count) {
    if (count != input_names_.items.size()) {
      throw Error{OPSIEVE_REFUSED, "the model has " + std::to_string(input_names_.items.size()) +
                                       " inputs, but was given " + std::to_string(count)};
    }
    results_.reset(output_names_.items.size());
    feeds_.reset(count);
    for (size_t index = 0; index < count; ++index) feeds_.items[index] = wrap(inputs[index]);
    check(api->Run(session_.get(), nullptr, input_names_.items.data(), feeds_.items.data(), count,
                   output_names_.items.data(), results_.items.size(), results_.items.data()));
    outputs_.clear();
    shapes_.resize(results_.items.size());
    for (size_t index = 0; index < shapes_.size(); ++index) {
      outputs_.push_back(view(results_.items[index], shapes_[index]));
    }
    return outputs_;
  }

 private:
  void read_names(auto get_count, auto get_name, List<char>& names) {
    size_t count = 0;
    check(get_count(session_.get(), &count));
    for (size_t index = 0; index < count; ++index) {
      char* name = nullptr;
      check(get_name(session_.get(), index, allocator, &name));
      names.items.push_back(name);
    }
  }

  Owned<OrtSession> session_;
  List<char> input_names_, output_names_;
  List<OrtValue> feeds_, results_;
  std::vector<std::vector<int64_t>> shapes_;
  std::vector<OpsieveTensor> outputs_;
};

/// The library inside the Python package, so that a finding's script runs the very same code.
std::string default_library() {
  namespace fs = std::filesystem;
  const fs::path folder = plugin::own_folder() / "env" / OPSIEVE_SITE_PACKAGES / "onnxruntime/capi";
  std::error_code missing;
  for (const auto& file : fs::directory_iterator(folder, missing)) {
    if (file.path().filename().string().starts_with("libonnxruntime.so")) return fs::canonical(file.path());
  }
  throw Error{OPSIEVE_REFUSED, "there is no libonnxruntime.so in " + folder.string() +
                                   "; install the Python package onnxruntime there, or pass --library"};
}

const OrtApiBase& open_library() {
  void* library = dlopen(library_file.c_str(), RTLD_NOW);
  if (library == nullptr) throw Error{OPSIEVE_REFUSED, dlerror()};
  auto* entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  if (entry == nullptr) throw Error{OPSIEVE_REFUSED, library_file + " is not ONNX Runtime: no OrtGetApiBase"};
  // The table only ever grows, and this version has all that is called here.
  constexpr uint32_t kOldestApi = 6;
  api = entry()->GetApi(kOldestApi);
  if (api == nullptr) throw Error{OPSIEVE_REFUSED, library_file + " is older than ONNX Runtime 1.6"};
  return *entry();
}

/// The first load builds the kernel registry, which every forked server then inherits. It also shows whether
/// the user's options work.
void warm_up() {
  const char* no_passes = nullptr;
  const Model model({kWarmUpModel, sizeof kWarmUpModel - 1}, {1, 1, &no_passes});
}

/// A provider may open a device or start threads, and neither survives a fork.
void warm_up_in_a_child() {
  const pid_t child = fork();
  if (child == 0) {
    const bool works = status_of(warm_up) == OPSIEVE_OK || plugin::error_text().contains(kNoFallback);
    if (!works) std::fprintf(stderr, "%s\n", plugin::error_text().c_str());
    _exit(works ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  if (status != 0) throw Error{OPSIEVE_REFUSED, "the provider cannot load a trivial model"};
}

/// The log is the one place that says which passes changed the graph.
void read_log(void* /*state*/, OrtLoggingLevel level, const char* /*category*/, const char* /*session*/,
              const char* /*place*/, const char* message) {
  if (level == ORT_LOGGING_LEVEL_FATAL) std::fprintf(stderr, "%s\n", message);
  if (opsieve_is_observed() != 0 && std::string_view(message).contains(" modified: 1"))
    opsieve_observe(message);
}

OpsieveStatus start(const char* library, const char* const* options, OpsieveInfo* info) {
  return status_of([&] {
    library_file = *library != '\0' ? library : default_library();
    const OrtApiBase& base = open_library();
    user_options = {base, options};
    *info = {"onnxruntime", base.GetVersionString(), library_file.c_str(), kConfigurations, kPasses};
    check(
        api->CreateEnvWithCustomLogger(read_log, nullptr, ORT_LOGGING_LEVEL_FATAL, "opsieve", &environment));
    check(api->DisableTelemetryEvents(environment));
    check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &cpu_memory));
    check(api->GetAllocatorWithDefaultOptions(&allocator));
    probe_type_numbers();
    user_options.has_provider() ? warm_up_in_a_child() : warm_up();
  });
}

constexpr OpsieveTarget kTarget = plugin::target_of<Model>(OPSIEVE_FORK_AFTER_START, start);

}  // namespace
}  // namespace opsieve::ort

const OpsieveTarget* opsieve_target() { return &opsieve::ort::kTarget; }
