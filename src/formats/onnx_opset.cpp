#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <unordered_map>

#include "formats/onnx_import.hpp"
#include "formats/onnx_tensor.hpp"

// Declared here because its header holds every adapter, and takes longer to compile than this whole part.
namespace onnx::version_conversion {
ModelProto ConvertVersion(const ModelProto& mp_in, int target_version);
}

namespace opsieve {
namespace {

const onnx::OpSchema* schema_of(const std::string& op, int64_t opset) {
  return onnx::OpSchemaRegistry::Schema(op, static_cast<int>(std::clamp<int64_t>(opset, 0, INT_MAX)));
}

const onnx::AttributeProto& attribute_of(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found == node.attribute().end() ? onnx::AttributeProto::default_instance() : *found;
}

/// The converter trusts its input, and may crash on a node that lacks an operand.
void verify(const onnx::NodeProto& node, int64_t opset) {
  const onnx::OpSchema* schema = schema_of(node.op_type(), opset);
  if (schema == nullptr) throw Unsupported(fmt::format("opset {} has no operator {}", opset, node.op_type()));
  try {
    schema->Verify(node);
  } catch (const std::exception& error) {
    throw Invalid(error.what());
  }
}

using Constants = std::unordered_map<std::string_view, const onnx::TensorProto*>;

Constants constants_of(onnx::GraphProto& main) {
  Constants constants;
  for_each_graph(main, [&](const onnx::GraphProto& graph) {
    for (const auto& tensor : graph.initializer()) constants[tensor.name()] = &tensor;
    for (const auto& node : graph.node()) {
      if (node.op_type() == "Constant" && node.output_size() == 1) {
        constants[node.output(0)] = &attribute_of(node, "value").t();
      }
    }
  });
  return constants;
}

/// The values of a constant of a few elements; none for any other value.
std::vector<double> few_values(const Constants& constants, const std::string& name) {
  constexpr size_t kMostBytes = 1024;
  const auto found = constants.find(name);
  if (found == constants.end() || !found->second->has_data_type() ||
      found->second->ByteSizeLong() > kMostBytes)
    return {};
  onnx::TensorProto copy = *found->second;
  return take_tensor(copy).reals();
}

/// Refuses the nodes that the converter would pass on with another meaning.
void refuse_changed_meanings(onnx::GraphProto& main, int64_t opset) {
  const Constants constants = constants_of(main);
  for_each_node(*main.mutable_node(), [&](const onnx::NodeProto& node) {
    if (!node.domain().empty()) return;
    if (node.op_type() == "Hardmax" && attribute_of(node, "axis").i() != -1) {
      throw Unsupported("Hardmax before opset 13 flattens its input, and is supported with axis -1 only");
    }
    if (node.op_type() == "Scan" && opset == 8) {
      throw Unsupported("Scan of opset 8 has a batch axis, which ONNX's converter drops");
    }
    if (node.op_type() == "PRelu" && opset < 7 && few_values(constants, node.input(1)).size() != 1) {
      throw Unsupported("PRelu before opset 7 does not say along which axis its slopes lie");
    }
    if (node.op_type() == "Resize" && opset == 10 && attribute_of(node, "mode").s() != "linear") {
      const std::vector<double> scales = few_values(constants, node.input(1));
      if (scales.empty() || std::ranges::min(scales) < 1) {
        throw Unsupported("Resize of opset 10 does not say which element is the nearest when it shrinks");
      }
    }
  });
}

/// Before opset 11, Upsample and Resize divided a coordinate by the scale and rounded down. The converter
/// leaves them with the later defaults.
void keep_old_resize_geometry(onnx::NodeProto& node) {
  if (!node.domain().empty() || node.op_type() != "Resize") return;
  for (const auto& [name, value] :
       {std::pair{"coordinate_transformation_mode", "asymmetric"}, std::pair{"nearest_mode", "floor"}}) {
    auto& attributes = *node.mutable_attribute();
    const auto found = std::ranges::find(attributes, name, &onnx::AttributeProto::name);
    onnx::AttributeProto& attribute = found == attributes.end() ? *attributes.Add() : *found;
    attribute.set_name(name);
    attribute.set_type(onnx::AttributeProto::STRING);
    attribute.set_s(value);
  }
}

void convert(onnx::ModelProto& model, int64_t opset) {
  refuse_changed_meanings(*model.mutable_graph(), opset);
  // What the user declared is to stay, not what inference makes of it.
  const auto inputs = model.graph().input();
  const auto outputs = model.graph().output();
  try {
    // Broadcasting was spelled differently before opset 7, and converting it takes shapes.
    if (opset < 7) onnx::shape_inference::InferShapes(model);
    model = onnx::version_conversion::ConvertVersion(model, kOldestOpset);
  } catch (const std::exception& error) {
    // Its assertions begin with a place in its own source.
    std::string_view cause = error.what();
    constexpr std::string_view kLead = "failed: ";
    if (const size_t at = cause.find(kLead); at != std::string_view::npos)
      cause.remove_prefix(at + kLead.size());
    throw Unsupported(fmt::format("ONNX cannot convert opset {} to {}: {}", opset, kOldestOpset, cause));
  }
  const auto restore = [](const auto& declared, auto& converted) {
    for (int i = 0; i < std::min(converted.size(), declared.size()); ++i)
      *converted[i].mutable_type() = declared[i].type();
  };
  restore(inputs, *model.mutable_graph()->mutable_input());
  restore(outputs, *model.mutable_graph()->mutable_output());
  if (opset <= 10) for_each_node(*model.mutable_graph()->mutable_node(), keep_old_resize_geometry);
  sort_nodes(*model.mutable_graph());
}

}  // namespace

int64_t default_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  int64_t version = 0;
  for (const auto& entry : imports) {
    if (is_default_domain(entry.domain())) version = std::max(version, entry.version());
  }
  return version;
}

bool same_definition(const std::string& op, int64_t opset, int64_t other_opset) {
  return schema_of(op, opset) == schema_of(op, other_opset);
}

int upgrade_opset(onnx::ModelProto& model) {
  // Models from before IR version 3 import nothing, and mean the first opset.
  const bool ancient = model.opset_import().empty() && model.ir_version() < 3;
  const int64_t opset = ancient ? 1 : default_opset(model.opset_import());
  if (opset > kNewestOpset) {
    throw Unsupported(
        fmt::format("opset {} is newer than {}, the last that is supported", opset, kNewestOpset));
  }
  if (opset >= kOldestOpset) return static_cast<int>(opset);

  bool changed = false;
  for_each_node(*model.mutable_graph()->mutable_node(), [&](onnx::NodeProto& node) {
    if (!is_default_domain(node.domain())) return;
    if (opset == 0)
      throw Invalid(fmt::format("the model uses {} but imports no opset for it", node.op_type()));
    node.clear_domain();
    verify(node, opset);
    changed |= !same_definition(node.op_type(), opset, kOldestOpset);
  });
  if (changed) {
    google::protobuf::erase_if(*model.mutable_opset_import(),
                               [](const auto& entry) { return is_default_domain(entry.domain()); });
    model.add_opset_import()->set_version(opset);
    convert(model, opset);
  }
  return kOldestOpset;
}

}  // namespace opsieve
