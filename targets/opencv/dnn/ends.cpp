#include "ends.hpp"

#include "common/onnx_fields.hpp"

namespace opsieve::opencv {
namespace {

using plugin::Field;
using plugin::Message;

Declared declared_by(const Message& value) {
  const Message tensor = value.child(Field::value_type).child(Field::type_tensor);
  Declared declared{static_cast<int32_t>(tensor.integer(Field::tensor_type_element).value_or(0))};
  if (tensor.all(Field::tensor_type_shape).empty()) return declared;
  std::vector<int64_t> shape;
  for (const std::string_view dim : tensor.child(Field::tensor_type_shape).all(Field::shape_dim)) {
    const auto size = Message(dim).integer(Field::dim_value);
    if (!size) return declared;
    shape.push_back(*size);
  }
  declared.shape = shape;
  return declared;
}

}  // namespace

Ends read_ends(std::string_view onnx) {
  const Message graph = plugin::graph_of(onnx);
  Ends ends;
  ends.input_names = plugin::input_names(graph);
  for (const std::string_view output : graph.all(Field::graph_output)) {
    const Message value(output);
    ends.output_names.emplace_back(value.one(Field::value_name));
    ends.outputs.push_back(declared_by(value));
  }
  return ends;
}

}  // namespace opsieve::opencv
