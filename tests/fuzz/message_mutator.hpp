#pragma once

namespace opsieve::harness {

/// The protobuf message that an input holds. Most changes to its bytes would not even parse, so a harness
/// that defines this has its inputs changed field by field.
struct InputMessage {
  const char* name;
  bool has_text_form;
};
extern const InputMessage kInputMessage;

/// A binary message starts with the tag of its first field, which is no printable character.
inline bool starts_as_text(unsigned char first) { return first >= ' '; }

}  // namespace opsieve::harness
