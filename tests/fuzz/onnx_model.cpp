// An input is an ONNX model. So that it can bring data sets along, each entry of its `training_info` stands
// for one: the initializers of `initialization` are the inputs, and those of `algorithm` the recorded
// outputs.
#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include "fuzz/harness.hpp"
#include "fuzz/message_mutator.hpp"

using namespace opsieve;
using namespace opsieve::harness;

const InputMessage harness::kInputMessage = {"onnx.ModelProto", false};

namespace {

void write_tensors(const Path& folder, std::string_view role, const onnx::GraphProto& holder) {
  for (int i = 0; i < std::min(holder.initializer_size(), 16); ++i)
    write_file(folder / fmt::format("{}_{}.pb", role, i), holder.initializer(i).SerializeAsString());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  [[maybe_unused]] static const bool has_external_data =
      (write_file(scratch() / "weights", std::string(256, '\1')), true);
  onnx::ModelProto model;
  if (!model.ParseFromString(text_of(data, size)) || model.training_info().empty()) {
    check_file("model.onnx", text_of(data, size));
    return 0;
  }
  const Path folder = scratch() / "case";
  write_file(folder / "model.onnx", text_of(data, size));
  for (int run = 0; run < std::min(model.training_info_size(), 3); ++run) {
    const Path data_set = folder / fmt::format("test_data_set_{}", run);
    write_tensors(data_set, "input", model.training_info(run).initialization());
    write_tensors(data_set, "output", model.training_info(run).algorithm());
  }
  check(folder);
  std::filesystem::remove_all(folder);
  return 0;
}
