#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads single fields of a serialized ONNX model. A plug-in links neither protobuf nor ONNX's generated
// classes, which could clash with the runtime's.
namespace opsieve::plugin {

/// Field numbers, from onnx.proto.
enum class Field : uint8_t {
  model_graph = 7,
  graph_node = 1,
  graph_initializer = 5,
  graph_input = 11,
  graph_output = 12,
  node_input = 1,
  node_output = 2,
  tensor_name = 8,
  value_name = 1,
  value_type = 2,
  type_tensor = 1,
  tensor_type_element = 1,
  tensor_type_shape = 2,
  shape_dim = 1,
  dim_value = 1,
};

/// A view of a message's bytes, as is all that it returns.
class Message {
 public:
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  /// The strings or messages that a field holds.
  std::vector<std::string_view> all(Field field) const { return values(field, kDelimited); }

  /// Empty if it is absent.
  std::string_view one(Field field) const {
    const auto found = all(field);
    return found.empty() ? std::string_view() : found.back();
  }

  Message child(Field field) const { return Message(one(field)); }

  std::optional<int64_t> integer(Field field) const {
    auto found = values(field, kVarint);
    if (found.empty()) return {};
    return static_cast<int64_t>(take_varint(found.back()));
  }

 private:
  enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2 };

  static std::string_view take(std::string_view& bytes, uint64_t count) {
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(taken.size());
    return taken;
  }

  static uint64_t take_varint(std::string_view& bytes) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(take(bytes, 1)[0]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  static std::string_view take_value(std::string_view& bytes, uint64_t type) {
    if (type == kDelimited) return take(bytes, take_varint(bytes));
    if (type != kVarint) return take(bytes, type == kFixed64 ? 8 : 4);
    const std::string_view before = bytes;
    take_varint(bytes);
    return before.substr(0, before.size() - bytes.size());
  }

  std::vector<std::string_view> values(Field field, WireType wanted) const {
    std::vector<std::string_view> found;
    for (std::string_view rest = bytes_; !rest.empty();) {
      const uint64_t key = take_varint(rest);
      const std::string_view value = take_value(rest, key & 7U);
      if ((key & 7U) == wanted && key >> 3U == static_cast<uint64_t>(field)) found.push_back(value);
    }
    return found;
  }

  std::string_view bytes_;
};

inline Message graph_of(std::string_view model) { return Message(model).child(Field::model_graph); }

/// In order, less those that have an initializer.
inline std::vector<std::string> input_names(const Message& graph) {
  std::vector<std::string> names;
  for (const std::string_view input : graph.all(Field::graph_input))
    names.emplace_back(Message(input).one(Field::value_name));
  for (const std::string_view tensor : graph.all(Field::graph_initializer))
    std::erase(names, Message(tensor).one(Field::tensor_name));
  return names;
}

}  // namespace opsieve::plugin
