// An input is a .npz file if it starts as a zip archive does, and else a .npy file.
#include "formats/data_set.hpp"
#include "formats/numpy.hpp"
#include "fuzz/harness.hpp"

using namespace opsieve;
using namespace opsieve::harness;

namespace {

void read_archive(std::string_view bytes) {
  static const std::vector<Port> inputs = {
      {"a", DType::float32}, {"b", DType::int4}, {"c", DType::bfloat16, true}};
  static const std::vector<Port> outputs = {{"y", DType::float32}};
  write_file(scratch() / "data.npz", bytes);
  for (const DataSet& data : read_data_sets(scratch(), &inputs, outputs)) {
    for (const auto& input : data.inputs) {
      if (input) require_whole(*input);
    }
    for (const Tensor& output : data.outputs) require_whole(output);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes = text_of(data, size);
  if (bytes.starts_with("PK")) {
    accepts([&] { read_archive(bytes); });
    return 0;
  }
  for (const DType expected : {DType::none, DType::bfloat16, DType::float8e4m3fn, DType::int4, DType::uint2})
    accepts([&] { require_whole(parse_npy(std::string(bytes), expected)); });
  return 0;
}
