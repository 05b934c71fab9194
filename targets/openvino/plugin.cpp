// OpenVINO's CPU device over its C API. The library is opened at run time, so that any build can be tested.

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "api.hpp"
#include "common/onnx_fields.hpp"

namespace opsieve::openvino {
namespace {

// OpenVINO has no switch for its optimizer as a whole, only for these two parts.
constexpr const char* kConfigurations[] = {"snippets and low precision off", "default", nullptr};
constexpr const char* kPasses[] = {"Snippets", "LowPrecision", nullptr};

constexpr const char* kPrecisionsPage = "OpenVINO's guide, CPU Device, Supported Model Precision";
constexpr OpsieveTrait kTraits[] = {
    {OPSIEVE_INT64_AS_INT32, -1, kPrecisionsPage},
    {OPSIEVE_UNSIGNED_AS_INT32, -1, kPrecisionsPage},
    {OPSIEVE_FLOAT64_AS_FLOAT32, -1, kPrecisionsPage},
    {OPSIEVE_FLUSHES_SUBNORMALS, -1, "it does so to constants, in src/plugins/intel_cpu/src/nodes/input.cpp"},
    {OPSIEVE_MERGES_CONSTANTS, -1, "its pass LinOpSequenceFusion"},
    {}};

/// The values of ONEDNN_MAX_CPU_ISA, which OpenVINO's own kernels heed too. oneDNN ignores any other.
constexpr std::string_view kInstructionSets[] = {"sse41",
                                                 "avx",
                                                 "avx2",
                                                 "avx2_vnni",
                                                 "avx512_core",
                                                 "avx512_core_vnni",
                                                 "avx512_core_bf16",
                                                 "avx512_core_fp16",
                                                 "avx512_core_amx"};

/// `y = Relu(x)` on a float, in opset 13.
constexpr char kWarmUpModel[] =
    "\x08\x07\x42\x02\x10\x0d\x3a\x2b\x0a\x0c\x0a\x01x\x12\x01y\x22\x04Relu\x12\x01g"
    "\x5a\x0b\x0a\x01x\x12\x06\x0a\x04\x08\x01\x12\x00\x62\x0b\x0a\x01y\x12\x06\x0a\x04\x08\x01\x12\x00";

ov_core_t* core = nullptr;
std::string library_file;
std::string release;
using plugin::status_of;

bool is_on(const OpsieveSettings& settings, std::string_view name) {
  for (const char* const* pass = settings.disabled_passes; *pass != nullptr; ++pass) {
    if (*pass == name) return false;
  }
  return settings.configuration > 0;
}

Owned<ov_compiled_model_t> compile(std::string_view onnx, const OpsieveSettings& settings) {
  Owned<ov_model_t> model;
  check(
      api.ov_core_read_model_from_memory_buffer(core, onnx.data(), onnx.size(), nullptr, std::out_ptr(model)),
      onnx);
  const std::string threads = std::to_string(settings.threads);
  Owned<ov_compiled_model_t> compiled;
  const auto compile_with = [&](auto... properties) {
    check(api.ov_core_compile_model(core, model.get(), "CPU", sizeof...(properties), std::out_ptr(compiled),
                                    properties...));
  };
  compile_with(
      // By default it may compute in bfloat16, and quantize activations by itself.
      "INFERENCE_PRECISION_HINT", "f32", "EXECUTION_MODE_HINT", "ACCURACY", "DYNAMIC_QUANTIZATION_GROUP_SIZE",
      "0",
      // Pinned, the threads of all workers would share the first cores.
      "INFERENCE_NUM_THREADS", threads.c_str(), "ENABLE_CPU_PINNING", "NO", "ENABLE_HYPER_THREADING", "YES",
      "SNIPPETS_MODE", is_on(settings, "Snippets") ? "ENABLE" : "DISABLE",  //
      "LP_TRANSFORMS_MODE", is_on(settings, "LowPrecision") ? "YES" : "NO");
  return compiled;
}

Owned<ov_tensor_t> wrap(const OpsieveTensor& tensor) {
  Owned<ov_tensor_t> value;
  check(api.ov_tensor_create_from_host_ptr(api_type(tensor.type),
                                           {tensor.rank, const_cast<int64_t*>(tensor.shape)},
                                           const_cast<void*>(tensor.data), std::out_ptr(value)));
  return value;
}

/// For each input of the model: its name, then the names that it may take on where the front end drops a node
/// such as Dropout.
std::vector<std::vector<std::string>> input_aliases(std::string_view onnx) {
  using plugin::Field;
  const plugin::Message graph = plugin::graph_of(onnx);
  std::vector<std::vector<std::string>> names;
  for (const std::string& name : plugin::input_names(graph)) names.push_back({name});
  for (const std::string_view node : graph.all(Field::graph_node)) {
    const auto inputs = plugin::Message(node).all(Field::node_input);
    const auto outputs = plugin::Message(node).all(Field::node_output);
    if (inputs.empty() || outputs.empty()) continue;
    for (std::vector<std::string>& aliases : names) {
      if (std::ranges::contains(aliases, inputs[0])) aliases.emplace_back(outputs[0]);
    }
  }
  return names;
}

/// An output, and the handle that keeps its data alive.
struct Result {
  OpsieveTensor view() {
    ov_element_type_e type = {};
    size_t count = 0;
    void* data = nullptr;
    check(api.ov_tensor_get_element_type(tensor.get(), &type));
    check(api.ov_tensor_get_size(tensor.get(), &count));
    check(api.ov_tensor_data(tensor.get(), &data));
    ov_shape_t dimensions = {};
    const ov_status_e status = api.ov_tensor_get_shape(tensor.get(), &dimensions);
    if (status != INVALID_C_PARAM || count != 1) check(status);  // an ov_shape_t cannot be made for a scalar
    shape.assign(dimensions.dims, dimensions.dims + dimensions.rank);
    api.ov_shape_free(&dimensions);
    const auto rank = static_cast<int32_t>(shape.size());
    return {onnx_type(type), rank, shape.data(), data,
            opsieve_data_size(onnx_type(type), shape.data(), rank)};
  }

  Owned<ov_tensor_t> tensor;
  std::vector<int64_t> shape;
};

class Model {
 public:
  Model(std::string_view onnx, const OpsieveSettings& settings) : compiled_(compile(onnx, settings)) {
    check(api.ov_compiled_model_create_infer_request(compiled_.get(), std::out_ptr(request_)));
    size_t count = 0;
    check(api.ov_compiled_model_outputs_size(compiled_.get(), &count));
    results_.resize(count);
    check(api.ov_compiled_model_inputs_size(compiled_.get(), &count));
    // The front end drops the inputs that nothing reads, and then only names tell which are left.
    const auto names = input_aliases(onnx);
    for (size_t index = 0; index < names.size(); ++index) {
      auto& port = ports_.emplace_back();
      if (count == names.size()) {
        check(api.ov_compiled_model_input_by_index(compiled_.get(), index, std::out_ptr(port)));
      }
      for (const std::string& name : names[index]) {
        if (!port) api.ov_compiled_model_input_by_name(compiled_.get(), name.c_str(), std::out_ptr(port));
      }
    }
    if (ports_.size() - std::ranges::count(ports_, true, std::logical_not()) != count)
      throw Error{OPSIEVE_REFUSED, "the compiled model has an input that none of the model's names leads to"};
  }

  const std::vector<OpsieveTensor>& run(const OpsieveTensor* inputs, size_t count) {
    if (count != ports_.size()) {
      throw Error{OPSIEVE_REFUSED, "the model has " + std::to_string(ports_.size()) +
                                       " inputs, but was given " + std::to_string(count)};
    }
    for (size_t index = 0; index < count; ++index) {
      if (!ports_[index]) continue;
      // The request shares the tensor, so our handle can go.
      check(api.ov_infer_request_set_tensor_by_const_port(request_.get(), ports_[index].get(),
                                                          wrap(inputs[index]).get()));
    }
    // With one thread, ov_infer_request_infer loses the errors of a run, and each would look like a wrong
    // result.
    check(api.ov_infer_request_start_async(request_.get()));
    check(api.ov_infer_request_wait(request_.get()));
    outputs_.clear();
    for (Result& result : results_) {
      check(api.ov_infer_request_get_output_tensor_by_index(request_.get(), outputs_.size(),
                                                            std::out_ptr(result.tensor)));
      outputs_.push_back(result.view());
    }
    return outputs_;
  }

 private:
  Owned<ov_compiled_model_t> compiled_;
  Owned<ov_infer_request_t> request_;
  std::vector<Owned<ov_output_const_port_t>> ports_;  ///< per input of the ONNX model; null if it was dropped
  std::vector<Result> results_;
  std::vector<OpsieveTensor> outputs_;
};

void apply_option(std::string_view option) {
  constexpr std::string_view kKey = "isa=";
  if (option.starts_with(kKey) && std::ranges::contains(kInstructionSets, option.substr(kKey.size()))) {
    setenv("ONEDNN_MAX_CPU_ISA", std::string(option.substr(kKey.size())).c_str(), 1);
    return;
  }
  std::string message = "unknown option '" + std::string(option) + "'; openvino takes isa= with one of";
  for (const std::string_view name : kInstructionSets) message.append(" ").append(name);
  throw Error{OPSIEVE_REFUSED, message};
}

OpsieveStatus start(const char* library, const char* const* options, OpsieveInfo* info) {
  return status_of([&] {
    for (; *options != nullptr; ++options) apply_option(*options);
    library_file = *library != '\0' ? library : default_library();
    release = open_library(library_file);
    *info = {"openvino", release.c_str(), library_file.c_str(), kConfigurations, kPasses, kTraits};
    check(api.ov_core_create(&core));
    // The front end and the device are libraries of their own, which are opened on first use.
    const char* no_passes = nullptr;
    if (status_of([&] { compile({kWarmUpModel, sizeof kWarmUpModel - 1}, {1, 1, &no_passes}); }) !=
        OPSIEVE_OK) {
      throw Error{
          OPSIEVE_REFUSED,
          library_file + " needs the ONNX front end and the CPU plug-in beside it: " + plugin::error_text()};
    }
  });
}

// Compiling leaves threads behind, so a started process cannot be forked.
constexpr OpsieveTarget kTarget = plugin::target_of<Model>(OPSIEVE_SLOW_TO_LOAD, start);

}  // namespace
}  // namespace opsieve::openvino

const OpsieveTarget* opsieve_target() { return &opsieve::openvino::kTarget; }
