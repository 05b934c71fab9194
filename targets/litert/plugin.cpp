// LiteRT on the CPU, over its CompiledModel API. The library is opened at run time.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "api.hpp"

namespace opsieve::litert {
namespace {

constexpr const char* kConfigurations[] = {"XNNPACK off", "XNNPACK on", nullptr};

constexpr OpsieveTrait kTraits[] = {
    {OPSIEVE_FLUSHES_SUBNORMALS, -1,
     "Interpreter::Invoke in tflite/core/interpreter.cc suppresses denormals"},
    {OPSIEVE_QUANTIZES_WITHIN_ONE_STEP, -1,
     "the 8-bit quantization specification lets kernels be \"not bit-exact\", within the tolerances of their "
     "tests; tflite/delegates/xnnpack/quantized_*_tester.cc allow 1"},
    {}};

struct TypeNumbers {
  int32_t onnx;
  int32_t litert;
};
/// float32, uint8, int8, int32, int64, bool, float16
constexpr TypeNumbers kTypes[] = {{1, 1}, {2, 3}, {3, 9}, {6, 2}, {7, 4}, {9, 6}, {10, 10}};

Api api;
Handle environment = nullptr;
std::string library_file;
std::string release;
using plugin::status_of;

template <auto Destroy>
struct Release {
  void operator()(Handle handle) const { (api.*Destroy)(handle); }
};
template <auto Destroy>
using Owned = std::unique_ptr<void, Release<Destroy>>;

TypeNumbers type_numbered(int32_t TypeNumbers::* numbering, int32_t type) {
  const auto* found = std::ranges::find(kTypes, type, numbering);
  return found == std::end(kTypes) ? TypeNumbers{} : *found;
}

/// Memory of our own, with the spare bytes at its end that XNNPACK is allowed to read.
class Buffer {
 public:
  Buffer(const TensorType& type, size_t size)
      : memory_(std::aligned_alloc(64, (size + 128 + 63) / 64 * 64), std::free) {
    if (memory_ == nullptr) throw Error{OPSIEVE_OUT_OF_MEMORY, "no memory for a tensor"};
    check(api.CreateTensorBufferFromHostMemory(&type, memory_.get(), size, nullptr, std::out_ptr(handle_)));
  }
  void* data() const { return memory_.get(); }
  Handle handle() const { return handle_.get(); }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_;
  Owned<&Api::DestroyTensorBuffer> handle_;
};

class Model {
 public:
  Model(std::string_view bytes, const OpsieveSettings& settings) {
    forget_messages();
    check(api.CreateModelFromBuffer(environment, bytes.data(), bytes.size(), std::out_ptr(model_)));
    check(api.CreateOptions(std::out_ptr(options_)));
    check(api.SetOptionsHardwareAccelerators(options_.get(), kCpu));
    // The options of the CPU are TOML. XNNPACK is the default, and its mode's name differs between releases.
    const std::string cpu = "num_threads = " + std::to_string(settings.threads) +
                            (settings.configuration == 0 ? "\nkernel_mode = \"builtin\"\n" : "\n");
    Handle opaque = nullptr;
    check(api.CreateOpaqueOptions("xnnpack", strdup(cpu.c_str()), std::free, &opaque));
    check(api.AddOpaqueOptions(options_.get(), opaque));
    check(api.CreateCompiledModel(environment, model_.get(), options_.get(), std::out_ptr(compiled_)));
    add_outputs();
  }

  const std::vector<OpsieveTensor>& run(const OpsieveTensor* inputs, size_t count) {
    forget_messages();
    for (size_t i = 0; i < count; ++i) {
      if (i == input_handles_.size()) add_input(inputs[i]);
      if (inputs[i].size != input_sizes_[i]) throw Error{OPSIEVE_UNSUPPORTED, "an input changes its size"};
      std::memcpy(input_data(i), inputs[i].data, inputs[i].size);
    }
    check(api.RunCompiledModel(compiled_.get(), 0, count, input_handles_.data(), output_handles_.size(),
                               output_handles_.data()));
    // The worker looks for a write to an input in its own copy.
    for (size_t i = 0; i < count; ++i) {
      if (std::memcmp(inputs[i].data, input_data(i), inputs[i].size) != 0)
        std::memcpy(const_cast<void*>(inputs[i].data), input_data(i), inputs[i].size);
    }
    return outputs_;
  }

 private:
  void* input_data(size_t index) const { return buffers_[outputs_.size() + index].data(); }

  void add_input(const OpsieveTensor& tensor) {
    TensorType type{type_numbered(&TypeNumbers::onnx, tensor.type).litert};
    type.layout.rank = tensor.rank;
    std::copy_n(tensor.shape, std::min(tensor.rank, kMostAxes), type.layout.dimensions);
    input_handles_.push_back(buffers_.emplace_back(type, tensor.size).handle());
    input_sizes_.push_back(tensor.size);
  }

  /// Their shapes are those that the kernels work out, not those that the model declares.
  void add_outputs() {
    Handle graph = nullptr;
    size_t count = 0;
    check(api.GetModelSubgraph(model_.get(), 0, &graph));
    check(api.GetNumSubgraphOutputs(graph, &count));
    std::vector<Layout> layouts(count);
    check(api.GetCompiledModelOutputTensorLayouts(compiled_.get(), 0, count, layouts.data(), true));
    for (const Layout& layout : layouts) {
      Handle tensor = nullptr;
      TensorType type;
      check(api.GetSubgraphOutput(graph, outputs_.size(), &tensor));
      check(api.GetRankedTensorType(tensor, &type));
      type.layout = layout;
      const auto& shape = shapes_.emplace_back(layout.dimensions, layout.dimensions + layout.rank);
      OpsieveTensor& output = outputs_.emplace_back(type_numbered(&TypeNumbers::litert, type.element).onnx,
                                                    static_cast<int32_t>(shape.size()), shape.data());
      output.size = opsieve_data_size(output.type, output.shape, output.rank);
      output.data = buffers_.emplace_back(type, output.size).data();
      output_handles_.push_back(buffers_.back().handle());
    }
  }

  // In the order in which each borrows from those before it.
  std::vector<Buffer> buffers_;  ///< outputs, then inputs
  Owned<&Api::DestroyModel> model_;
  Owned<&Api::DestroyOptions> options_;
  Owned<&Api::DestroyCompiledModel> compiled_;

  std::vector<Handle> input_handles_, output_handles_;
  std::vector<size_t> input_sizes_;
  std::vector<std::vector<int64_t>> shapes_;
  std::vector<OpsieveTensor> outputs_;
};

OpsieveStatus start(const char* library, const char* const* options, OpsieveInfo* info) {
  return status_of([&] {
    if (options != nullptr && *options != nullptr)
      throw Error{OPSIEVE_REFUSED, std::string("litert has no option ") + *options};
    library_file = *library != '\0' ? library : default_library();
    api = open_library(library_file);
    release = release_of(library_file);
    *info = {"litert", release.c_str(), library_file.c_str(), kConfigurations, nullptr, kTraits};
    capture_messages();
    // By default it also looks for a GPU and an NPU.
    constexpr int32_t kAutoRegisterAccelerators = 24;
    const EnvironmentOption only_cpu{.tag = kAutoRegisterAccelerators, .value = kCpu};
    check(api.CreateEnvironment(1, &only_cpu, &environment));
  });
}

constexpr OpsieveTarget kTarget =
    plugin::target_of<Model>(OPSIEVE_FORK_AFTER_START | OPSIEVE_TAKES_TFLITE, start);

}  // namespace
}  // namespace opsieve::litert

const OpsieveTarget* opsieve_target() { return &opsieve::litert::kTarget; }
