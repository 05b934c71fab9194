#pragma once

#include <opsieve/call.hpp>
#include <string>
#include <vector>

#include "own_folder.hpp"

// What the plug-ins of model runtimes have in common. Each library gets a copy of its own.
namespace opsieve::plugin {

/// Unlike `guarded`, it takes only our own errors: what else escapes a runtime is a crash, and keeps its
/// stack.
template <class Body>
OpsieveStatus status_of(const Body& body) {
  try {
    body();
    return OPSIEVE_OK;
  } catch (const Error& error) {
    error_text() = error.what();
    return error.status;
  }
}

/// A target that makes a `Model(bytes, settings)` of each model, and takes the outputs from its `run`.
template <class Model>
constexpr OpsieveTarget target_of(uint32_t flags, decltype(OpsieveTarget::start) start) {
  const auto load = [](const void* bytes, size_t size, const OpsieveSettings* settings, void** model) {
    return status_of([&] { *model = new Model({static_cast<const char*>(bytes), size}, *settings); });
  };
  const auto run = [](void* model, const OpsieveTensor* inputs, size_t input_count,
                      const OpsieveTensor** outputs, size_t* output_count) {
    return status_of([&] {
      const std::vector<OpsieveTensor>& tensors = static_cast<Model*>(model)->run(inputs, input_count);
      *outputs = tensors.data();
      *output_count = tensors.size();
    });
  };
  const auto unload = [](void* model) { delete static_cast<Model*>(model); };
  return {OPSIEVE_TARGET_VERSION, flags, start, load, run, unload, last_error};
}

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The options that `start` gets, as keys and values.
inline Pairs split_options(const char* const* options) {
  Pairs pairs;
  for (; options != nullptr && *options != nullptr; ++options) {
    const std::string text = *options;
    const size_t equals = std::min(text.find('='), text.size());
    pairs.emplace_back(text.substr(0, equals), text.substr(std::min(equals + 1, text.size())));
  }
  return pairs;
}

}  // namespace opsieve::plugin
