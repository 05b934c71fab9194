#include "formats/load.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/context.hpp"
#include "formats/data_set.hpp"
#include "formats/nnapi/import.hpp"
#include "formats/onnx_import.hpp"
#include "formats/onnx_inputs.hpp"
#include "graph/names.hpp"
#include "graph/store.hpp"
#include "graph/validate.hpp"

namespace opsieve {
namespace {

namespace fs = std::filesystem;

std::vector<std::vector<Tensor>> take_outputs(std::vector<DataSet>& data_sets) {
  std::vector<std::vector<Tensor>> recorded;
  for (DataSet& data : data_sets) recorded.push_back(std::move(data.outputs));
  if (std::ranges::all_of(recorded, &std::vector<Tensor>::empty)) recorded.clear();
  return recorded;
}

class ModelLoader {
 public:
  /// Without a folder, inputs are generated.
  Loaded load(const Path& file, const Path& folder) {
    const auto in_model = [&](const auto& work) { with_context([&] { return file.string(); }, work); };
    loaded_.model = read_message(file);
    in_model([&] { parse(file); });
    if (!folder.empty()) data_sets_ = read_data_sets(folder, &input_ports_, output_ports_);
    in_model([&] {
      release_overridden_inputs();
      if (rewritten_ && !model_.SerializeToString(&loaded_.model)) {
        throw Unsupported("the model is over the limit of 2 GB");
      }
      loaded_.content = import_onnx(model_, budget_);
    });
    in_model([&] {
      feed();
      validate(loaded_.content);
    });
    return std::move(loaded_);
  }

 private:
  void parse(const Path& file) {
    if (loaded_.model.starts_with("version https://git-lfs")) {
      throw Invalid("it is a Git LFS pointer; fetch the model with 'git lfs pull'");
    }
    if (!model_.ParseFromString(loaded_.model) || !model_.has_graph()) {
      throw Invalid("it is cut short, damaged or not an ONNX model");
    }
    const onnx::GraphProto& graph = model_.graph();
    if (graph.output().empty()) throw Invalid("the model has no outputs");

    std::unordered_set<std::string_view> initialized;
    for (const auto& tensor : graph.initializer()) initialized.insert(tensor.name());
    for (const auto& tensor : graph.sparse_initializer()) initialized.insert(tensor.values().name());
    for (const auto& proto : graph.input()) {
      const Declared& input = inputs_.emplace_back(read_declared(proto));
      input_ports_.push_back({input.name, input.type, initialized.contains(input.name)});
      if (input.type == DType::none && !input_ports_.back().has_default) {
        throw Invalid(fmt::format("input '{}' has no element type", input.name));
      }
    }
    for (const auto& proto : graph.output())
      output_ports_.push_back({proto.name(), read_declared(proto).type});

    budget_.spend(loaded_.model.size(), "the model");
    rewritten_ = inline_external_data(model_, file, budget_);
  }

  /// An input that has an initializer is a constant, unless a data set gives it a value. Then it loses the
  /// initializer, in the target's model too, and the other data sets feed it that value.
  void release_overridden_inputs() {
    std::unordered_map<std::string, size_t> overridden;
    for (const DataSet& data : data_sets_) {
      for (size_t i = 0; i < data.inputs.size(); ++i) {
        if (data.inputs[i] && input_ports_[i].has_default) overridden.emplace(input_ports_[i].name, i);
      }
    }
    const auto release = [&](const std::string& name, const auto& take) {
      const auto found = overridden.find(name);
      if (found == overridden.end()) return false;
      const Tensor fallback = take();
      for (DataSet& data : data_sets_) {
        data.inputs.resize(input_ports_.size());
        if (!data.inputs[found->second]) data.inputs[found->second] = fallback;
      }
      input_ports_[found->second].has_default = false;
      return rewritten_ = true;
    };
    google::protobuf::erase_if(*model_.mutable_graph()->mutable_initializer(), [&](const auto& tensor) {
      return release(tensor.name(), [&] {
        auto copy = tensor;
        return take_tensor(copy);
      });
    });
    google::protobuf::erase_if(*model_.mutable_graph()->mutable_sparse_initializer(),
                               [&](const auto& tensor) {
                                 return release(tensor.values().name(), [&] {
                                   auto copy = tensor;
                                   return take_tensor(copy, budget_);
                                 });
                               });
  }

  void feed() {
    std::vector<Declared> declared;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!input_ports_[i].has_default) declared.push_back(inputs_[i]);
    }
    const Graph& main = loaded_.content.main;
    const auto name_at = [&](OperandId id) -> const std::string& { return main.operands[id].name; };
    if (!std::ranges::equal(declared, main.inputs, {}, &Declared::name, name_at)) {
      throw Unsupported("ONNX's converter changed the inputs of the model");
    }
    const auto is_empty = [](const DataSet& data) { return data.inputs.empty() && data.outputs.empty(); };
    if (std::ranges::all_of(data_sets_, is_empty)) {
      generate_inputs(loaded_.content, declared);
      loaded_.inputs_generated = !declared.empty();
      return;
    }
    for (DataSet& data : data_sets_) {
      with_context(
          [&] { return "the data in " + data.folder.string(); },
          [&] { add_run(loaded_.content, declared, take_inputs(data), &data == data_sets_.data()); });
    }
    loaded_.recorded = take_outputs(data_sets_);
  }

  std::vector<Tensor> take_inputs(DataSet& data) const {
    data.inputs.resize(input_ports_.size());
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < input_ports_.size(); ++i) {
      if (input_ports_[i].has_default) continue;
      if (!data.inputs[i])
        throw Invalid(fmt::format("there is no file for input '{}'", input_ports_[i].name));
      tensors.push_back(std::move(*data.inputs[i]));
    }
    return tensors;
  }

  Loaded loaded_;
  onnx::ModelProto model_;
  bool rewritten_ = false;
  ByteBudget budget_;
  std::vector<Declared> inputs_;
  std::vector<Port> input_ports_;
  std::vector<Port> output_ports_;
  std::vector<DataSet> data_sets_;
};

/// A seed or a scalar can stand for more values than memory holds, so those count as if written out.
void check_size(const Case& content) {
  const auto spend = [](ByteBudget& budget, DType type, const Shape& shape) {
    budget.spend(byte_count(type, element_count(shape)), "the constants, or the inputs of one run,");
  };
  ByteBudget constants;
  ByteBudget inputs;
  for (const Operand& operand : content.main.operands) {
    if (!operand.is_leaf()) continue;
    spend(operand.lifetime == Lifetime::input ? inputs : constants, operand.type, operand.shape);
  }
  for (const Graph& graph : content.referenced) {
    for (const Operand& operand : graph.operands) {
      if (operand.lifetime == Lifetime::constant) spend(constants, operand.type, operand.shape);
    }
  }
  for (const auto& feeds : content.reruns) {
    inputs = {};
    for (size_t i = 0; i < feeds.size(); ++i) {
      spend(inputs, content.main.operands[content.main.inputs[i]].type, feeds[i].shape);
    }
  }
}

Loaded load_stored(const Path& file) {
  Loaded loaded{load_case(file)};
  with_context([&] { return file.string(); }, [&] { check_size(loaded.content); });
  return loaded;
}

/// The stored case says more than the model beside it, which may have been lowered.
Loaded load_stored_folder(const Path& file, const Path& folder) {
  Loaded loaded = load_stored(file);
  const Graph& main = loaded.content.main;
  const Strings names = operand_names(main);
  std::vector<Port> outputs;
  for (const OperandId id : main.outputs) outputs.push_back({names[id], main.operands[id].type});
  std::vector<DataSet> data_sets = read_data_sets(folder, nullptr, outputs);
  data_sets.resize(loaded.content.run_count());
  loaded.recorded = take_outputs(data_sets);
  return loaded;
}

Path model_in(const Path& folder) {
  if (fs::exists(folder / "model.onnx")) return folder / "model.onnx";
  std::vector<Path> models;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const Path& path = entry.path();
    if (path.extension() == ".onnx" && !path.filename().string().starts_with('.')) models.push_back(path);
  }
  if (models.size() != 1) {
    throw Invalid(
        fmt::format("{} is not a case folder: it has no model.onnx or case.txtpb", folder.string()));
  }
  return models[0];
}

Loaded load_folder(const Path& folder) {
  for (const Path& stored : {folder / "case.txtpb", folder / "case.binpb"}) {
    if (fs::exists(stored)) return load_stored_folder(stored, folder);
  }
  return ModelLoader().load(model_in(folder), folder);
}

}  // namespace

Loaded load_path(const Path& path) {
  try {
    if (fs::is_directory(path)) return load_folder(path);
    if (is_nnapi_test(path)) return {load_nnapi_test(path)};
    return is_stored_case(path) ? load_stored(path) : ModelLoader().load(path, {});
  } catch (const fs::filesystem_error& error) {
    throw Invalid(fmt::format("cannot read {}: {}", (error.path1().empty() ? path : error.path1()).string(),
                              error.code().message()));
  }
}

}  // namespace opsieve
