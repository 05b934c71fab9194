#pragma once

#include "base/files.hpp"
#include "base/function_ref.hpp"
#include "tensor/tensor.hpp"

// What the harnesses of the readers share.
namespace opsieve::harness {

inline std::string_view text_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// A folder of this process's own.
const Path& scratch();

/// Whether `work` gave no Invalid or Unsupported. Any other exception is a fault, and is left to end the run.
bool accepts(FunctionRef<void()> work);

/// What `check` does before a target sees a case: loads it, evaluates it, and exports it to each format.
/// A small file may rightly describe a large case. So a step is given up once it has allocated more than fits
/// a quick run; only asking for more at once than any of our limits allows is a fault.
void check(const Path& path);

/// The same for a file with these bytes.
void check_file(std::string_view name, std::string_view bytes);

/// Aborts unless the tensor's bytes fit its type and shape.
void require_whole(const Tensor& tensor);

}  // namespace opsieve::harness
