// The part of LiteRT's C API (litert/c/*.h) that the target calls. Its Python package has the library but
// not the headers.
#pragma once

#include <opsieve/target.h>

#include <string>

#include "common/plugin.hpp"

namespace opsieve::litert {

using Status = int32_t;
using Handle = void*;

constexpr int kMostAxes = 8;
constexpr int32_t kCpu = 1;

struct Layout {
  uint32_t rank : 7 = 0;
  uint32_t has_strides : 1 = 0;
  int32_t dimensions[kMostAxes] = {};
  uint32_t strides[kMostAxes] = {};
};

struct TensorType {
  int32_t element = 0;
  Layout layout;
};
static_assert(sizeof(TensorType) == 72);

/// One whose value is an integer.
struct EnvironmentOption {
  int32_t tag = 0;
  alignas(8) int32_t type = 2;
  int64_t value = 0;
};

/// Each is the function of that name with LiteRt in front.
struct Api {
  Status (*CreateEnvironment)(int count, const EnvironmentOption* options, Handle* environment);
  /// The model borrows the bytes.
  Status (*CreateModelFromBuffer)(Handle environment, const void* bytes, size_t size, Handle* model);
  void (*DestroyModel)(Handle model);
  Status (*GetModelSubgraph)(Handle model, size_t index, Handle* subgraph);
  Status (*GetNumSubgraphOutputs)(Handle subgraph, size_t* count);
  Status (*GetSubgraphOutput)(Handle subgraph, size_t index, Handle* tensor);
  Status (*GetRankedTensorType)(Handle tensor, TensorType* type);

  Status (*CreateOptions)(Handle* options);
  void (*DestroyOptions)(Handle options);
  Status (*SetOptionsHardwareAccelerators)(Handle options, int32_t accelerators);
  Status (*CreateOpaqueOptions)(const char* name, void* payload, void (*release)(void*), Handle* opaque);
  /// The options take them over.
  Status (*AddOpaqueOptions)(Handle options, Handle opaque);

  /// The model must outlive the compiled one.
  Status (*CreateCompiledModel)(Handle environment, Handle model, Handle options, Handle* compiled);
  void (*DestroyCompiledModel)(Handle compiled);
  Status (*GetCompiledModelOutputTensorLayouts)(Handle compiled, size_t signature, size_t count,
                                                Layout* layouts, bool allocate);
  Status (*RunCompiledModel)(Handle compiled, size_t signature, size_t input_count, Handle* inputs,
                             size_t output_count, Handle* outputs);

  /// Without `release` the buffer borrows the memory, which must be aligned to 64 bytes.
  Status (*CreateTensorBufferFromHostMemory)(const TensorType* type, void* memory, size_t size,
                                             void (*release)(void*), Handle* buffer);
  void (*DestroyTensorBuffer)(Handle buffer);
};

using plugin::Error;

/// Throws Error for a file that is no LiteRT, or one whose calls differ from those above.
Api open_library(const std::string& file);

/// The library inside the Python package, which is the release that a finding's script runs.
std::string default_library();

/// The release of the Python package around the library; empty for a library by itself.
std::string release_of(const std::string& file);

/// LiteRT says why a call failed only on the C library's standard error. From here on its errors are kept
/// for `check`, and the notes that it prints about every model are dropped.
void capture_messages();
void forget_messages();

/// Throws Error unless the status is 0.
void check(Status status);

}  // namespace opsieve::litert
