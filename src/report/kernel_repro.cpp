#include "report/kernel_repro.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "formats/calls_export.hpp"
#include "graph/edit.hpp"
#include "graph/large.hpp"
#include "graph/malformed.hpp"
#include "graph/names.hpp"
#include "report/cpp_source.hpp"
#include "report/evidence.hpp"
#include "report/facts.hpp"
#include "report/repro.hpp"
#include "report/templates.hpp"
#include "report/text.hpp"
#include "run/poison.hpp"
#include "tensor/index_map.hpp"
#include "tensor/stretch.hpp"

namespace opsieve {
namespace {

using Json = nlohmann::json;

Layout layout_of(const Case& content, OperandId id) {
  const Layout* layout = call_layout(content, id);
  return layout != nullptr ? *layout : Layout();
}

std::string value_code(DType type, const Shape& shape, const Layout& layout, const std::string& dense) {
  constexpr std::array kPlaces = {"kAlignedAtEnd", "kAtStart", "kAtEnd", "kShifted"};
  if (type == DType::none) return "{}";
  const IndexMap map(layout, shape, type);
  const auto strides_for = [&](int64_t step) {
    Ints strides;
    for (size_t axis = 0; axis < shape.size() && step > 0; ++axis) {
      Ints index(shape.size());
      index[axis] = step;
      strides.push_back(map.position(index) - map.offset());
    }
    return cpp_list(strides);
  };
  return fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {{{:#x}, {:#x}}}, {}}}",
                     static_cast<int>(type), info(type).bits, cpp_list(shape), map.offset(), strides_for(1),
                     map.block(), strides_for(map.block()), static_cast<int>(layout.format),
                     cpp_list(map.storage_shape()), kPlaces.at(static_cast<size_t>(layout.place)),
                     poison_for(type, 0), poison_for(type, 1), dense);
}

/// The tables `values` and `calls` of the template.
class CaseWriter {
 public:
  CaseWriter(const Case& content, CppSource& source) : source_(source) {
    const Graph& graph = content.main;
    const Strings names = operand_names(graph);
    for (OperandId id = 0; id < std::ssize(graph.operands); ++id) {
      const Operand& operand = graph.operands[id];
      add_value(names[id], operand.type, call_shape(content, id), layout_of(content, id),
                operand.lifetime == Lifetime::constant ? source.bytes_of(values_of(operand)) : "{}");
    }
    for (const Operation& operation : graph.operations) {
      const CallForm form = call_form(operation, content.opset);
      Strings attributes;
      for (const auto& [name, value] : form.attributes) {
        attributes.push_back(fmt::format("{{{}, {}}}", cpp_text(name), std::visit(*this, *value)));
      }
      calls.push_back(fmt::format("{{{}, {}, {}, {}, {{{}}}}}", cpp_text(operation.op), ports(form.inputs),
                                  ports(form.outputs), overwritten_input(content, operation),
                                  fmt::join(attributes, ",\n     ")));
    }
  }

  // An attribute's four fields.
  std::string operator()(int64_t value) const { return (*this)(Ints{value}); }
  std::string operator()(float value) const { return (*this)(Floats{value}); }
  std::string operator()(const std::string& text) const { return (*this)(Strings{text}); }
  std::string operator()(const Ints& list) const { return cpp_list(list) + ", {}, {}, -1"; }
  std::string operator()(const Floats& list) const {
    Strings items;
    for (const float value : list) items.push_back(cpp_number(value, "F"));
    return fmt::format("{{}}, {{{}}}, {{}}, -1", fmt::join(items, ", "));
  }
  std::string operator()(const Strings& list) const {
    Strings items;
    for (const std::string& text : list) items.push_back(cpp_text(text));
    return fmt::format("{{}}, {{}}, {{{}}}, -1", fmt::join(items, ", "));
  }
  std::string operator()(const Tensor& tensor) {
    add_value("an attribute", tensor.type, tensor.shape, {}, source_.bytes_of(tensor));
    return fmt::format("{{}}, {{}}, {{}}, {}", values.size() - 1);
  }

  Json values = Json::array();
  Json calls = Json::array();

 private:
  void add_value(const std::string& name, DType type, const Shape& shape, const Layout& layout,
                 const std::string& dense) {
    const std::string text = type == DType::none ? "left out"
                                                 : fmt::format("{}: {}{} in {}", name, type,
                                                               shape_text(shape), name_of(layout.format));
    values.push_back({{"text", text}, {"code", value_code(type, shape, layout, dense)}});
  }

  static std::string ports(const std::vector<Port>& list) {
    Strings items;
    for (const Port& port : list)
      items.push_back(fmt::format("Port{{{}, {}}}", cpp_text(port.name), port.id));
    return fmt::format("{{{}}}", fmt::join(items, ", "));
  }

  CppSource& source_;
};

/// The calls of the earlier cases, run by run, and then those of the case, whose operands keep their numbers.
Case after_earlier_calls(Case content, const History& history) {
  auto& operations = content.main.operations;
  const size_t own = operations.size();
  for (const Earlier& earlier : history) {
    for (int run = 0; run < earlier.content->run_count(); ++run) {
      Graph graph = earlier.content->main;
      for (auto&& [id, values] : std::views::zip(graph.inputs, earlier.content->inputs(run))) {
        graph.operands[id].lifetime = Lifetime::constant;
        graph.operands[id].buffer = literal(std::move(values));
      }
      graph.inputs.clear();
      append_graph(content.main, std::move(graph));
    }
  }
  std::ranges::rotate(operations, operations.begin() + own);
  return content;
}

/// Up to the run that fails: the ones before it may have left something behind.
Json input_sets(CppSource& source, const Trial& trial, int runs) {
  Json inputs = Json::array();
  for (int run = 0; run < runs; ++run) {
    for (size_t i = 0; i < trial.job.runs[run].size(); ++i) {
      inputs.push_back({{"run", run},
                        {"id", trial.content.main.inputs[i]},
                        {"code", source.bytes_of(trial.job.runs[run][i])}});
    }
  }
  return inputs;
}

Json expectation(CppSource& source, const Graph& graph, const Failure& failure) {
  if (failure.fault != Fault::wrong_value) return nullptr;
  const Bounds& bounds = failure.expected;
  const bool floats = is_float(bounds.type);
  const bool has_grid = floats && bounds.grid != DType::none && bounds.grid != bounds.type;
  // Integer ends are kept as their bits.
  const auto ends = [&](const std::vector<double>& list) {
    const DType wide =
        floats ? DType::float64 : (bounds.type == DType::uint64 ? DType::uint64 : DType::int64);
    return source.bytes_of(
        {wide, bounds.shape, {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(double)}});
  };
  const std::optional<Tensor> may_be_nan = floats ? ends_of(bounds).may_be_nan : std::nullopt;
  return {{"id", graph.outputs.at(failure.operand)},
          {"number", floats ? "double" : (bounds.type == DType::uint64 ? "uint64_t" : "int64_t")},
          {"decode", cpp_decoder(bounds.type)},
          {"lowest", ends(bounds.lo)},
          {"highest", ends(bounds.hi)},
          {"may_be_nan", may_be_nan ? source.bytes_of(*may_be_nan) : ""},
          {"signed_zeros", floats && bounds.signed_zeros},
          {"grid_bits", has_grid ? info(bounds.grid).fraction_bits : -1},
          {"grid_exponent", info(bounds.grid).min_exponent}};
}

/// The plug-in headers without their comments, a line per declaration.
std::string condensed_header() {
  const std::string whole = fmt::format("{}{}", template_file("kernel.h"), template_file("target.h"));
  std::string text;
  for (size_t at = 0; at < whole.size(); ++at) {
    const std::string_view rest = std::string_view(whole).substr(at);
    if (rest.starts_with("/*")) {
      at += rest.find("*/") + 1;
    } else if (rest.starts_with("#include \"")) {
      at += rest.find('\n');
    } else if (rest[0] != ' ' && rest[0] != '\n') {
      text += rest[0];
    } else if (!text.empty() && !text.ends_with('\n')) {
      if (text.ends_with(' ')) text.pop_back();
      const bool goes_on = rest.size() > 1 && (rest[1] == ' ' || rest[1] == '\n') &&
                           text[text.rfind('\n') + 1] != '#' && !rest.starts_with("\n\n/");
      text += rest[0] == ' ' || goes_on ? ' ' : '\n';
    }
  }
  return text;
}

/// The target's own code for the call; empty where only the plug-in can show the failure.
std::string library_source(const Failure& failure, Job job, const Subject& subject) {
  const bool outside = failure.fault == Fault::read_outside || failure.fault == Fault::write_outside;
  if (failure.fault == Fault::leak ||
      (outside && (failure.damage.role == Damage::workspace || subject.info.copies_to_device)))
    return {};
  job.source_only = true;
  job.runs.erase(job.runs.begin(), job.runs.begin() + std::max(failure.run, 0));
  TargetSpec spec = subject.spec;
  spec.interrupt = nullptr;  // a finding is written whole, even after Ctrl-C
  try {
    return Worker(spec).run(job).source;
  } catch (const TargetError&) {
    return {};
  }
}

}  // namespace

Json operand_rows(const Case& content) {
  constexpr std::array kPlaces = {"on a 64-byte boundary", "touching the front guard page",
                                  "touching the rear guard page", "one element past a 64-byte boundary"};
  const Strings names = operand_names(content.main);
  Json rows = Json::array();
  for (const Operation& operation : content.main.operations) {
    const CallForm form = call_form(operation, content.opset);
    const int overwritten = overwritten_input(content, operation);
    for (const auto* ports : {&form.inputs, &form.outputs}) {
      for (const Port& port : *ports) {
        const DType type = content.main.operands[port.id].type;
        if (type == DType::none) continue;
        const bool in_place = overwritten >= 0 && &port == form.outputs.data();
        const Layout layout = layout_of(content, in_place ? operation.inputs[overwritten] : port.id);
        const Shape shape = call_shape(content, port.id);
        const IndexMap map(layout, shape, type);
        rows.push_back(
            {{"parameter", printable_line(fmt::format("{} of {}", port.name, operation.op))},
             {"operand", printable_line(fmt::format("{}: {}{}", names[port.id], type, shape_text(shape)))},
             {"layout", is_blocked(layout.format)
                            ? fmt::format("{} {}", name_of(layout.format), shape_text(map.storage_shape()))
                            : fmt::format("{}, strides {}, offset {}", name_of(layout.format),
                                          shape_text(map.strides()), map.offset())},
             {"bytes", map.storage_bytes()},
             {"place", in_place ? fmt::format("in place, over {}", form.inputs[overwritten].name)
                                : kPlaces.at(static_cast<size_t>(layout.place))}});
      }
    }
  }
  return rows;
}

void write_kernel_repro(const Path& folder, const Finding& finding, const Trial& trial,
                        const Subject& subject) {
  constexpr std::string_view kFlags = "// Flags:";
  const Failure& failure = finding.failure;
  const int runs = std::clamp(failure.run + 1, 1, trial.content.run_count());
  std::string code = finding.earlier.empty() ? library_source(failure, trial.job, subject) : "";
  std::string flags = code.empty() ? "-ldl -static-libstdc++" : "";
  if (code.starts_with(kFlags)) {
    const size_t end = std::min(code.find('\n'), code.size());
    flags = code.substr(kFlags.size(), end - kFlags.size());
    flags.erase(0, flags.find_first_not_of(' '));
    code.erase(0, end + 1);
  }
  const Strings command = worker_command(subject.spec);
  CppSource source(folder);
  const CaseWriter writer(after_earlier_calls(trial.content, finding.earlier), source);

  Json data = facts_of(finding, subject);
  data.update(
      {{"flags", flags},
       {"source", code},
       {"header", condensed_header()},
       {"plugin", command.at(1)},
       {"runtime", command.at(2)},
       {"options", subject.spec.options},
       {"values", writer.values},
       {"calls", writer.calls},
       {"inputs", input_sets(source, trial, runs)},
       {"runs", runs},
       {"expected", expectation(source, trial.content.main, failure)},
       {"valid", finding.content.broken.empty()},
       {"malformation", malformation_of(finding.content)},
       {"about_errors", is_refusal(failure.fault) || failure.fault == Fault::memory ||
                            failure.fault == Fault::device_fault || failure.fault == Fault::timed_out},
       {"configuration", failure.settings.configuration},
       {"threads", failure.settings.threads},
       {"tries", tries_for(finding.rate)},
       {"seconds", static_cast<int>(std::ceil(std::min(
                       subject.spec.timeout_seconds *
                           timeout_factor(is_large(trial.content) ? bulk_of(trial.content).elements : 0),
                       1e6)))},
       {"memory_mib", subject.spec.memory_limit_bytes >> 20},
       {"margin", kCanaryBytes},
       {"input_canary", kInputCanary},
       {"output_canary", kOutputCanary},
       {"workspace_canary", kWorkspaceCanary},
       {"workspace_poison", kWorkspacePoison}});
  data["patterns"] = Json::array();
  if (is_large(trial.content)) {
    for (const Operand& operand : trial.content.main.operands)
      data["patterns"].push_back(cpp_list(operand.shape));
  }
  data["reads_files"] = source.reads_files();
  write_file(folder / "repro.cpp", render("repro.cpp.inja", data));
}

}  // namespace opsieve
