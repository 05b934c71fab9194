#include "report/python_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "formats/onnx_tensor.hpp"
#include "graph/case.hpp"
#include "report/text.hpp"

namespace opsieve {
namespace {

constexpr int64_t kMostSpeltOut = 256;
/// Of an expression, which leaves room for what is before it.
constexpr size_t kWidth = 88;

bool is_numpy_type(DType type) { return type < DType::bfloat16; }

std::string onnx_type(int number) {
  if (!onnx::TensorProto::DataType_IsValid(number)) return fmt::to_string(number);
  return "onnx.TensorProto." +
         std::string(onnx::TensorProto::DataType_Name(static_cast<onnx::TensorProto::DataType>(number)));
}

std::string real_literal(double value, DType type) {
  if (!std::isfinite(value))
    return fmt::format("{}np.{}", std::signbit(value) ? "-" : "", std::isnan(value) ? "nan" : "inf");
  std::string text = fmt::to_string(value);
  if (type == DType::float32) {
    // Python reads a double first, and rounding twice may miss.
    const std::string shortest = fmt::to_string(static_cast<float>(value));
    if (static_cast<float>(std::strtod(shortest.c_str(), nullptr)) == value) text = shortest;
  }
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

uint64_t code_at(const Tensor& tensor, size_t position) {
  const size_t width = info(tensor.type).bits / 8;
  uint64_t code = 0;
  std::memcpy(&code, tensor.bytes.data() + (position * width), width);
  return code;
}

/// Nothing if there is a NaN with a payload, which no literal gives.
std::optional<Strings> real_literals(const Tensor& tensor) {
  const TypeInfo& type = info(tensor.type);
  Strings literals;
  for (double value : tensor.reals()) {
    if (std::isnan(value)) {
      const uint64_t code = code_at(tensor, literals.size());
      const uint64_t quiet = (uint64_t{1} << type.fraction_bits) / 2;
      if (type.specials == Specials::ieee && code % (2 * quiet) != quiet) return {};
      value = std::copysign(value, (code >> (type.bits - 1)) != 0 ? -1 : 1);
    }
    literals.push_back(real_literal(value, tensor.type));
  }
  return literals;
}

/// As many values on a line as fit.
std::string row_of(std::span<const std::string> values) {
  std::string line = fmt::to_string(fmt::join(values, ", "));
  if (line.size() <= kWidth || values.size() == 1) return "[" + line + "]";
  Strings lines(1);
  for (const std::string& value : values) {
    if (lines.back().size() + value.size() > kWidth - 8) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : ", ") + value;
  }
  return python_list("[", lines, "]");
}

std::string nested(std::span<const std::string> values, std::span<const int64_t> shape) {
  if (shape.empty()) return values.front();
  if (shape.size() == 1) return row_of(values);
  Strings rows;
  const size_t step = values.size() / shape.front();
  for (size_t at = 0; at < values.size(); at += step)
    rows.push_back(nested(values.subspan(at, step), shape.subspan(1)));
  return python_list("[", rows, "]");
}

std::string array_of(const Strings& literals, const Shape& shape, const std::string& dtype) {
  return python_list("np.array(", {nested(literals, shape), dtype}, ")");
}

bool is_uniform(const Tensor& tensor) {
  const size_t width = info(tensor.type).bits / 8;
  const std::string_view bytes = tensor.bytes;
  return width > 0 && tensor.size() > 4 && bytes.substr(width) == bytes.substr(0, bytes.size() - width);
}

std::string spelt_out(const Tensor& tensor) {
  const std::string dtype = python_dtype(tensor.type);
  if (tensor.size() == 0) return fmt::format("np.zeros({}, {})", tensor.shape, dtype);
  if (is_uniform(tensor)) {
    const Tensor first{tensor.type, {}, tensor.bytes.substr(0, byte_count(tensor.type, 1))};
    return fmt::format("np.full({}, {})", tensor.shape, spelt_out(first));
  }
  Strings literals;
  if (!is_float(tensor.type)) {
    for (const int64_t bits : tensor.integers())
      literals.push_back(fmt::to_string(integer_value(bits, tensor.type)));
    return array_of(literals, tensor.shape, dtype);
  }
  if (const auto reals = real_literals(tensor)) return array_of(*reals, tensor.shape, dtype);
  for (int64_t i = 0; i < tensor.size(); ++i) literals.push_back(fmt::format("{:#x}", code_at(tensor, i)));
  return fmt::format("{}.view({})",
                     array_of(literals, tensor.shape, fmt::format("np.uint{}", info(tensor.type).bits)),
                     dtype);
}

bool is_large(const Tensor& tensor) { return tensor.size() > kMostSpeltOut && !is_uniform(tensor); }

std::string bytes_literal(const std::string& bytes) {
  std::string text = "b\"";
  for (const unsigned char c : bytes) text += fmt::format("\\x{:02x}", c);
  return text + '"';
}

/// ONNX's string attributes are bytes, and need not be UTF-8.
std::string string_attribute(const std::string& bytes) {
  const bool is_ascii = std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? python_text(bytes) : bytes_literal(bytes);
}

std::string list_of(const auto& items, const auto& write) {
  Strings texts;
  for (const auto& item : items) texts.push_back(write(item));
  return python_list("[", texts, "]");
}

/// That of a raw case may have any type and sizes, which no array can hold.
bool is_damaged(const onnx::TensorProto& proto) {
  const std::optional<DType> type = dtype_from_onnx(proto.data_type());
  if (!type || *type == DType::none) return true;
  try {
    const Shape shape(proto.dims().begin(), proto.dims().end());
    return byte_count(*type, element_count(shape)) != proto.raw_data().size();
  } catch (const Invalid&) {
    return true;
  }
}

std::string field_by_field(const onnx::TensorProto& proto) {
  Strings fields = {"name=" + python_text(proto.name()),
                    fmt::format("dims=[{}]", fmt::join(proto.dims(), ", "))};
  if (proto.has_data_type()) fields.push_back("data_type=" + onnx_type(proto.data_type()));
  if (proto.has_raw_data()) fields.push_back("raw_data=" + bytes_literal(proto.raw_data()));
  return python_list("onnx.TensorProto(", fields, ")");
}

std::string declaration(const onnx::ValueInfoProto& value) {
  if (!value.has_type())
    return fmt::format("helper.make_empty_tensor_value_info({})", python_text(value.name()));
  const auto& type = value.type().tensor_type();
  const std::string shape = list_of(type.shape().dim(), [](const auto& dim) -> std::string {
    if (dim.has_dim_value()) return fmt::to_string(dim.dim_value());
    return dim.has_dim_param() ? python_text(dim.dim_param()) : "None";
  });
  return python_list(
      "helper.make_tensor_value_info(",
      {python_text(value.name()), onnx_type(type.elem_type()), type.has_shape() ? shape : "None"}, ")");
}

/// Whether helper.make_node takes the attribute as name=value. It cannot tell the type of an empty list.
bool fits_keyword(const onnx::AttributeProto& attribute) {
  static const std::set<std::string_view> reserved = {
      "op_type", "inputs", "outputs", "name",   "doc_string", "domain",   "overload", "and",
      "as",      "assert", "async",   "await",  "break",      "class",    "continue", "def",
      "del",     "elif",   "else",    "except", "finally",    "for",      "from",     "global",
      "if",      "import", "in",      "is",     "lambda",     "nonlocal", "not",      "or",
      "pass",    "raise",  "return",  "try",    "while",      "with",     "yield"};
  const std::string& name = attribute.name();
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto in_word = [&](char c) {
    return is_lower(c) || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  const bool is_empty_list = attribute.type() >= onnx::AttributeProto::FLOATS &&
                             attribute.ints_size() + attribute.floats_size() + attribute.strings_size() == 0;
  return !is_empty_list && is_lower(name[0]) && std::ranges::all_of(name, in_word) &&
         !reserved.contains(name);
}

}  // namespace

class PythonSource::ModelWriter {
 public:
  explicit ModelWriter(PythonSource& source) : source_(source) {}

  std::string model(const onnx::ModelProto& model) {
    const std::string opsets = list_of(model.opset_import(), [](const auto& opset) {
      return fmt::format("helper.make_opsetid({}, {})", python_text(opset.domain()), opset.version());
    });
    return python_list(
        "helper.make_model(",
        {graph(model.graph()), "opset_imports=" + opsets, fmt::format("ir_version={}", model.ir_version())},
        ")");
  }

 private:
  std::string graph(const onnx::GraphProto& graph) {
    Strings arguments = {"nodes=" + list_of(graph.node(), [&](const auto& item) { return node(item); }),
                         "name=" + python_text(graph.name()), "inputs=" + list_of(graph.input(), declaration),
                         "outputs=" + list_of(graph.output(), declaration)};
    if (graph.initializer_size() > 0) {
      arguments.push_back("initializer=" +
                          list_of(graph.initializer(), [&](const auto& item) { return constant(item); }));
    }
    if (graph.value_info_size() > 0)
      arguments.push_back("value_info=" + list_of(graph.value_info(), declaration));
    return python_list("helper.make_graph(", arguments, ")");
  }

  std::string node(const onnx::NodeProto& node) {
    const bool plain = std::ranges::all_of(node.attribute(), fits_keyword);
    Strings arguments = {(plain ? "" : "op_type=") + python_text(node.op_type()),
                         (plain ? "" : "input=") + list_of(node.input(), python_text),
                         (plain ? "" : "output=") + list_of(node.output(), python_text)};
    if (!node.name().empty()) arguments.push_back("name=" + python_text(node.name()));
    if (!node.domain().empty()) arguments.push_back("domain=" + python_text(node.domain()));
    if (plain) {
      for (const auto& attribute : node.attribute())
        arguments.push_back(attribute.name() + "=" + value(attribute));
      return python_list("helper.make_node(", arguments, ")");
    }
    arguments.push_back("attribute=" + list_of(node.attribute(), [&](const onnx::AttributeProto& attribute) {
                          const std::string type(onnx::AttributeProto::AttributeType_Name(attribute.type()));
                          return python_list("helper.make_attribute(",
                                             {python_text(attribute.name()), value(attribute),
                                              "attr_type=onnx.AttributeProto." + type},
                                             ")");
                        }));
    return python_list("onnx.NodeProto(", arguments, ")");
  }

  std::string value(const onnx::AttributeProto& attribute) {
    const auto real = [](float number) { return real_literal(number, DType::float32); };
    switch (attribute.type()) {
      case onnx::AttributeProto::INT:
        return fmt::to_string(attribute.i());
      case onnx::AttributeProto::FLOAT:
        return real(attribute.f());
      case onnx::AttributeProto::STRING:
        return string_attribute(attribute.s());
      case onnx::AttributeProto::INTS:
        return list_of(attribute.ints(), [](int64_t number) { return fmt::to_string(number); });
      case onnx::AttributeProto::FLOATS:
        return list_of(attribute.floats(), real);
      case onnx::AttributeProto::STRINGS:
        return list_of(attribute.strings(), string_attribute);
      case onnx::AttributeProto::TENSOR:
        return constant(attribute.t());
      default:
        return graph(attribute.g());
    }
  }

  std::string constant(const onnx::TensorProto& proto) {
    if (is_damaged(proto)) return field_by_field(proto);
    const Tensor tensor{static_cast<DType>(proto.data_type()),
                        Shape(proto.dims().begin(), proto.dims().end()), proto.raw_data()};
    const std::string file = fmt::format("constants/{}.pb", stored_);
    if (is_large(tensor)) {
      write_file(source_.folder_ / file, proto.SerializeAsString());
      ++stored_;
    }
    Strings arguments = {source_.array(tensor, file)};
    if (!proto.name().empty()) arguments.push_back(python_text(proto.name()));
    return python_list("numpy_helper.from_array(", arguments, ")");
  }

  PythonSource& source_;
  int stored_ = 0;
};

std::string python_dtype(DType type) {
  if (type == DType::boolean) return "np.bool_";
  if (is_numpy_type(type)) return fmt::format("np.{}", type);
  return fmt::format("helper.tensor_dtype_to_np_dtype({})", onnx_type(static_cast<int>(type)));
}

std::string indented(std::string_view lines, size_t spaces) {
  std::string result;
  for (const char c : lines) {
    result += c;
    if (c == '\n') result.append(spaces, ' ');
  }
  return result;
}

std::string python_list(std::string_view open, const Strings& items, std::string_view close) {
  std::string line = fmt::format("{}{}{}", open, fmt::join(items, ", "), close);
  if (line.size() <= kWidth && !line.contains('\n')) return line;
  return fmt::format("{}\n{}", indented(fmt::format("{}\n{},", open, fmt::join(items, ",\n")), 4), close);
}

std::string PythonSource::array(const Tensor& tensor, std::string_view file) {
  if (!is_large(tensor)) return spelt_out(tensor);
  reads_files_ = true;
  if (!has_onnx_)
    return fmt::format("stored({}, {}, {})", python_text(file), python_dtype(tensor.type), tensor.shape);
  return fmt::format("stored({})", python_text(file));
}

std::string PythonSource::model(std::string_view onnx) {
  onnx::ModelProto proto;
  if (!proto.ParseFromString(onnx)) throw std::logic_error("an exported model does not parse");
  return ModelWriter(*this).model(proto);
}

}  // namespace opsieve
