#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <unordered_map>

#include "formats/onnx_import.hpp"

// ONNX's own inliner has no limit on what it expands to, so a file of a few kilobytes could take all memory.
namespace opsieve {
namespace {

constexpr std::string_view kInlined = "the model with its functions inlined";

/// Gives the values of a function the names that they have at one call.
struct Renamer {
  ByteBudget& budget;
  std::string prefix;
  std::unordered_map<std::string, std::string> bound;

  void rename(std::string& name) const {
    if (name.empty()) return;
    const auto found = bound.find(name);
    name = found == bound.end() ? prefix + name : found->second;
    budget.spend(name.size(), kInlined);  // the caller's name may be far longer than the function's
  }

  void rename(onnx::NodeProto& node) const {
    if (!node.name().empty()) node.set_name(prefix + node.name());
    for (std::string& name : *node.mutable_input()) rename(name);
    for (std::string& name : *node.mutable_output()) rename(name);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) rename(*attribute.mutable_g());
    }
  }

  void rename(onnx::GraphProto& graph) const {
    // A body's own inputs hide the function's parameters of the same name.
    const auto hides = [&](const onnx::ValueInfoProto& input) { return bound.contains(input.name()); };
    if (std::ranges::any_of(graph.input(), hides)) {
      Renamer inner = *this;
      for (const auto& input : graph.input()) inner.bound.erase(input.name());
      inner.rename(graph);
      return;
    }
    graph.clear_value_info();
    for (auto& value : *graph.mutable_input()) rename(*value.mutable_name());
    for (auto& value : *graph.mutable_output()) rename(*value.mutable_name());
    for (auto& tensor : *graph.mutable_initializer()) rename(*tensor.mutable_name());
    for (auto& tensor : *graph.mutable_sparse_initializer()) rename(*tensor.mutable_values()->mutable_name());
    for (auto& node : *graph.mutable_node()) rename(node);
  }
};

class FunctionInliner {
 public:
  FunctionInliner(onnx::ModelProto& model, ByteBudget& budget) : model_(model), budget_(budget) {
    for (const onnx::FunctionProto& function : model.functions()) {
      functions_[key(function.domain(), function.name(), function.overload())] = &function;
    }
  }

  void expand(Nodes& nodes, int depth) {
    Nodes flat;
    append(nodes, flat, depth);
    nodes.Swap(&flat);
  }

 private:
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

  static Key key(std::string_view domain, std::string_view name, std::string_view overload) {
    return {is_default_domain(domain) ? "" : domain, name, overload};
  }

  const onnx::FunctionProto* callee(const onnx::NodeProto& node) const {
    const auto found = functions_.find(key(node.domain(), node.op_type(), node.overload()));
    return found == functions_.end() ? nullptr : found->second;
  }

  void append(Nodes& nodes, Nodes& flat, int depth) {
    if (depth > kMaxCallDepth) {
      throw Unsupported(fmt::format("calls and bodies are nested more than {} deep", kMaxCallDepth));
    }
    for (onnx::NodeProto& node : nodes) {
      if (++node_count_ > kMaxImportNodes) {
        throw Unsupported(fmt::format("the model is over the limit of {} nodes", kMaxImportNodes));
      }
      if (const onnx::FunctionProto* function = callee(node)) {
        if (std::ranges::contains(calling_, function)) {
          throw Invalid(fmt::format("function {} calls itself", function->name()));
        }
        calling_.push_back(function);
        Nodes body = instantiate(*function, node);
        append(body, flat, depth + 1);
        calling_.pop_back();
      } else {
        expand_bodies(node, depth);
        *flat.Add() = std::move(node);
      }
    }
  }

  void expand_bodies(onnx::NodeProto& node, int depth) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) expand(*attribute.mutable_g()->mutable_node(), depth + 1);
    }
  }

  Nodes instantiate(const onnx::FunctionProto& function, onnx::NodeProto& call) {
    if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
      throw Invalid(fmt::format("function {} is called with too many inputs or outputs", function.name()));
    }
    // Not its size in the file, where a message of hundreds of bytes may take two.
    budget_.spend(function.SpaceUsedLong(), kInlined);
    Nodes nodes = function.node();
    check_opset(function, nodes);

    Renamer renamer{budget_, fmt::format("{}#{}/", function.name().substr(0, 40), ++call_count_)};
    for (int i = 0; i < function.input_size(); ++i) {
      renamer.bound[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    }
    Nodes copies;  // for an output that is also an input or an earlier output
    for (int i = 0; i < call.output_size(); ++i) {
      if (call.output(i).empty()) continue;
      const auto [entry, fresh] = renamer.bound.emplace(function.output(i), call.output(i));
      if (fresh) continue;
      onnx::NodeProto& copy = *copies.Add();
      copy.set_op_type("Identity");
      copy.add_input(entry->second);
      copy.add_output(call.output(i));
    }
    for (onnx::NodeProto& node : nodes) renamer.rename(node);
    bind_attributes(nodes, function, call);
    nodes.MergeFrom(copies);
    return nodes;
  }

  void bind_attributes(Nodes& nodes, const onnx::FunctionProto& function, const onnx::NodeProto& call) {
    std::unordered_map<std::string_view, const onnx::AttributeProto*> values;
    for (const auto& attribute : function.attribute_proto()) values[attribute.name()] = &attribute;
    for (const auto& attribute : call.attribute()) values[attribute.name()] = &attribute;

    // Collected first: a graph that the caller passes in is not to be bound again.
    std::vector<onnx::NodeProto*> all;
    for_each_node(nodes, [&](onnx::NodeProto& node) { all.push_back(&node); });
    for (onnx::NodeProto* node : all | std::views::reverse) {
      google::protobuf::RepeatedPtrField<onnx::AttributeProto> bound;
      for (onnx::AttributeProto& attribute : *node->mutable_attribute()) {
        if (attribute.ref_attr_name().empty()) {
          *bound.Add() = std::move(attribute);
        } else if (const auto found = values.find(attribute.ref_attr_name()); found != values.end()) {
          budget_.spend(found->second->SpaceUsedLong(), kInlined);
          (*bound.Add() = *found->second).set_name(attribute.name());
        }
      }
      node->mutable_attribute()->Swap(&bound);
    }
  }

  void check_opset(const onnx::FunctionProto& function, Nodes& nodes) {
    const int64_t own = default_opset(function.opset_import());
    if (own != 0 && default_opset(model_.opset_import()) == 0) model_.add_opset_import()->set_version(own);
    const int64_t outer = default_opset(model_.opset_import());
    if (own == 0 || own == outer) return;
    for_each_node(nodes, [&](const onnx::NodeProto& node) {
      if (is_default_domain(node.domain()) && callee(node) == nullptr &&
          !same_definition(node.op_type(), own, outer)) {
        throw Unsupported(
            fmt::format("function {} uses {} of opset {}, which differs in the model's opset {}",
                        function.name(), node.op_type(), own, outer));
      }
    });
  }

  onnx::ModelProto& model_;
  ByteBudget& budget_;
  std::map<Key, const onnx::FunctionProto*> functions_;
  std::vector<const onnx::FunctionProto*> calling_;
  int64_t node_count_ = 0;
  int64_t call_count_ = 0;
};

}  // namespace

void inline_functions(onnx::ModelProto& model, ByteBudget& budget) {
  FunctionInliner(model, budget).expand(*model.mutable_graph()->mutable_node(), 0);
  model.clear_functions();
}

}  // namespace opsieve
