#pragma once

#include <openvino/c/openvino.h>
#include <opsieve/target.h>

#include <memory>
#include <string>
#include <string_view>

#include "common/plugin.hpp"

namespace opsieve::openvino {

using plugin::Error;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPSIEVE_OPENVINO_CALLS(EACH)                \
  EACH(ov_core_create)                              \
  EACH(ov_core_read_model_from_memory_buffer)       \
  EACH(ov_core_compile_model)                       \
  EACH(ov_get_openvino_version)                     \
  EACH(ov_version_free)                             \
  EACH(ov_get_error_info)                           \
  EACH(ov_get_last_err_msg)                         \
  EACH(ov_free)                                     \
  EACH(ov_model_free)                               \
  EACH(ov_compiled_model_inputs_size)               \
  EACH(ov_compiled_model_outputs_size)              \
  EACH(ov_compiled_model_input_by_index)            \
  EACH(ov_compiled_model_input_by_name)             \
  EACH(ov_compiled_model_create_infer_request)      \
  EACH(ov_compiled_model_free)                      \
  EACH(ov_output_const_port_free)                   \
  EACH(ov_infer_request_set_tensor_by_const_port)   \
  EACH(ov_infer_request_get_output_tensor_by_index) \
  EACH(ov_infer_request_start_async)                \
  EACH(ov_infer_request_wait)                       \
  EACH(ov_infer_request_free)                       \
  EACH(ov_tensor_create)                            \
  EACH(ov_tensor_create_from_host_ptr)              \
  EACH(ov_tensor_get_element_type)                  \
  EACH(ov_tensor_get_shape)                         \
  EACH(ov_tensor_get_size)                          \
  EACH(ov_tensor_get_byte_size)                     \
  EACH(ov_tensor_data)                              \
  EACH(ov_tensor_free)                              \
  EACH(ov_shape_free)

/// The functions of the library that open_library() has opened.
struct Api {
#define OPSIEVE_DECLARE(name) decltype(&::name) name = nullptr;
  OPSIEVE_OPENVINO_CALLS(OPSIEVE_DECLARE)
#undef OPSIEVE_DECLARE
};
// NOLINTEND(bugprone-macro-parentheses)
extern Api api;

/// The library inside the Python package, so that a finding's script runs the very same code.
std::string default_library();
/// Fills in `api`, and returns the release, such as "2026.4.0".
std::string open_library(const std::string& file);

/// Throws Error unless OK. `onnx` is the model, if the call was to read one.
void check(ov_status_e status, std::string_view onnx = {});

struct Release {
  void operator()(ov_model_t* model) const { api.ov_model_free(model); }
  void operator()(ov_compiled_model_t* model) const { api.ov_compiled_model_free(model); }
  void operator()(ov_infer_request_t* request) const { api.ov_infer_request_free(request); }
  void operator()(ov_output_const_port_t* port) const { api.ov_output_const_port_free(port); }
  void operator()(ov_tensor_t* tensor) const { api.ov_tensor_free(tensor); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Release>;

/// Throws Error for a type that OpenVINO lacks.
ov_element_type_e api_type(int32_t onnx_type);
/// 0 for a type that ONNX lacks.
int32_t onnx_type(ov_element_type_e type);

}  // namespace opsieve::openvino
