#include "api.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "errors.hpp"

namespace opsieve::openvino {
namespace {

struct TypePair {
  int32_t onnx;
  ov_element_type_e api;
};
constexpr TypePair kTypes[] = {{1, F32},  {2, U8},   {3, I8},      {4, U16},     {5, I16},
                               {6, I32},  {7, I64},  {9, BOOLEAN}, {10, F16},    {11, F64},
                               {12, U32}, {13, U64}, {16, BF16},   {17, F8E4M3}, {19, F8E5M3},
                               {21, U4},  {22, I4},  {23, F4E2M1}, {24, F8E8M0}};

/// Releases that still have the type UNDEFINED number the others one higher.
int type_offset = 0;

/// Whether the library sizes the types as we expect. It may lack the last ones.
bool sizes_match() {
  int64_t count = 8;
  return std::ranges::all_of(kTypes, [&](const TypePair& type) {
    Owned<ov_tensor_t> tensor;
    size_t size = 0;
    if (api.ov_tensor_create(api_type(type.onnx), {1, &count}, std::out_ptr(tensor)) != OK)
      return type.api > U64;
    return api.ov_tensor_get_byte_size(tensor.get(), &size) == OK &&
           size == opsieve_data_size(type.onnx, &count, 1);
  });
}

template <class Function>
void look_up(void* library, const std::string& file, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function != nullptr) return;
  throw Error{OPSIEVE_REFUSED, file + " has no " + name +
                                   "; --library takes the libopenvino_c.so of OpenVINO 2024.6 or later"};
}

}  // namespace

Api api;

std::string default_library() {
  namespace fs = std::filesystem;
  const fs::path folder = plugin::own_folder() / "env" / OPSIEVE_SITE_PACKAGES / "openvino/libs";
  std::error_code missing;
  for (const auto& file : fs::directory_iterator(folder, missing)) {
    if (file.path().filename().string().starts_with("libopenvino_c.so")) return fs::canonical(file.path());
  }
  throw Error{OPSIEVE_REFUSED, "there is no libopenvino_c.so in " + folder.string() +
                                   "; install the Python package openvino there, or pass --library"};
}

std::string open_library(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) throw Error{OPSIEVE_REFUSED, dlerror()};
#define OPSIEVE_LOOK_UP(name) look_up(library, file, #name, api.name);
  OPSIEVE_OPENVINO_CALLS(OPSIEVE_LOOK_UP)
#undef OPSIEVE_LOOK_UP

  ov_version_t version = {};
  check(api.ov_get_openvino_version(&version));
  const std::string build = version.buildNumber;
  api.ov_version_free(&version);
  for (type_offset = 0; type_offset <= 1; ++type_offset) {
    if (sizes_match()) return build.substr(0, build.find('-'));
  }
  throw Error{OPSIEVE_REFUSED,
              file + " is OpenVINO " + build + ", which numbers element types in an unknown way"};
}

void check(ov_status_e status, std::string_view onnx) {
  if (status == OK) return;
  // The message is ours to free. A bad argument sets none, and would show an earlier one.
  const char* words = status == INVALID_C_PARAM ? nullptr : api.ov_get_last_err_msg();
  const std::string message = words != nullptr ? words : api.ov_get_error_info(status);
  api.ov_free(words);
  const OpsieveStatus verdict = classify(status, message);
  throw Error{verdict, root_cause(verdict == OPSIEVE_REFUSED ? first_refusal(message, onnx) : message)};
}

ov_element_type_e api_type(int32_t onnx_type) {
  const auto* found = std::ranges::find(kTypes, onnx_type, &TypePair::onnx);
  if (found == std::end(kTypes))
    throw Error{OPSIEVE_UNSUPPORTED, "OpenVINO has no element type for ONNX's " + std::to_string(onnx_type)};
  return static_cast<ov_element_type_e>(found->api + type_offset);
}

int32_t onnx_type(ov_element_type_e type) {
  const auto* found =
      std::ranges::find_if(kTypes, [&](const TypePair& pair) { return pair.api + type_offset == type; });
  return found == std::end(kTypes) ? 0 : found->onnx;
}

}  // namespace opsieve::openvino
