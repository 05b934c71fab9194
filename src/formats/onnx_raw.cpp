#include "formats/onnx_raw.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "graph/raw_fault.hpp"

namespace opsieve {
namespace {

/// Every integer names some place, so a case stays raw while it is shrunk.
int place(int64_t number, int count) { return static_cast<int>(static_cast<uint64_t>(number) % count); }

template <class List>
auto* named(List& list, const std::string& name) {
  const auto found = std::ranges::find_if(list, [&](const auto& entry) { return entry.name() == name; });
  return found == list.end() ? nullptr : &*found;
}

/// Any value of the graph, defined before or after; an empty name; or one that nothing defines.
std::string any_name(const onnx::GraphProto& graph, int64_t number) {
  std::vector<std::string> names = {"", "undefined"};
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& constant : graph.initializer()) names.push_back(constant.name());
  for (const auto& node : graph.node()) names.append_range(node.output());
  return names[place(number, static_cast<int>(names.size()))];
}

/// The graph keeps the inputs that must be fed, or the fault would be the caller's.
void change_lifetime(onnx::GraphProto& graph, const std::string& name, int64_t value) {
  auto& constants = *graph.mutable_initializer();
  const onnx::TensorProto* constant = named(constants, name);
  if (constant == nullptr && named(graph.input(), name) != nullptr) {
    graph.add_output()->set_name(name);
  } else if (constant == nullptr || value % 3 == 0) {
    constants.Add()->set_name(name);
  } else if (value % 3 == 1) {
    graph.add_input()->set_name(name);
  } else {
    constants.erase(std::ranges::find(constants, name, &onnx::TensorProto::name));
  }
}

void change_form(onnx::GraphProto& graph, const std::string& name, RawFault kind, int64_t axis,
                 int64_t value) {
  if (onnx::TensorProto* constant = named(*graph.mutable_initializer(), name)) {
    if (kind == RawFault::type) return constant->set_data_type(static_cast<int32_t>(value));
    if (constant->dims().empty()) constant->add_dims(1);
    return constant->set_dims(place(axis, constant->dims_size()), value);
  }
  onnx::ValueInfoProto* info = named(*graph.mutable_input(), name);
  if (info == nullptr) (info = graph.add_value_info())->set_name(name);
  auto& type = *info->mutable_type()->mutable_tensor_type();
  if (kind == RawFault::type) return type.set_elem_type(static_cast<int32_t>(value));
  auto& shape = *type.mutable_shape();
  if (shape.dim().empty()) shape.add_dim();
  shape.mutable_dim(place(axis, shape.dim_size()))->set_dim_value(value);
}

void apply(onnx::GraphProto& graph, onnx::NodeProto& node, RawFault kind, const onnx::AttributeProto& how) {
  auto& names =
      kind == RawFault::output_index || node.input().empty() ? *node.mutable_output() : *node.mutable_input();
  if (how.ints_size() != 3) throw Invalid("the attribute \"" + how.name() + "\" takes three integers");
  if (names.empty()) return;
  std::string& name = names[place(how.ints(0), names.size())];
  if (kind == RawFault::input_index || kind == RawFault::output_index) {
    name = any_name(graph, how.ints(2));
  } else if (kind == RawFault::lifetime) {
    change_lifetime(graph, name, how.ints(2));
  } else {
    change_form(graph, name, kind, how.ints(1), how.ints(2));
  }
}

}  // namespace

void apply_raw_faults(onnx::GraphProto& graph) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    auto& attributes = *node.mutable_attribute();
    for (int index = attributes.size(); index-- > 0;) {
      const auto* kind = std::ranges::find(kRawFaultAttributes, attributes[index].name());
      if (kind == kRawFaultAttributes.end()) continue;
      apply(graph, node, static_cast<RawFault>(kind - kRawFaultAttributes.begin()), attributes[index]);
      attributes.DeleteSubrange(index, 1);
    }
  }
}

}  // namespace opsieve
