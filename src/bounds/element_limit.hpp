#pragma once

#include <cstdint>

namespace opsieve {

/// While it lives, Bounds of more elements throw Unsupported on this thread. An edit can turn data into a
/// shape, and such a case is not worth its gigabytes.
class ElementLimit {
 public:
  explicit ElementLimit(int64_t most);
  ElementLimit(const ElementLimit&) = delete;
  ElementLimit& operator=(const ElementLimit&) = delete;
  ~ElementLimit();

 private:
  int64_t outer_;
};

}  // namespace opsieve
