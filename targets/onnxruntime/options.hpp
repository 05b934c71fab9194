#pragma once

#include <onnxruntime_c_api.h>

#include "common/plugin.hpp"

namespace opsieve::ort {

/// What the user adds to every session.
class UserOptions {
 public:
  UserOptions() = default;
  /// Throws plugin::Error for a key or a provider that is unknown.
  UserOptions(const OrtApiBase& base, const char* const* options);

  bool has_provider() const { return !provider_.empty(); }
  /// Gives the first error.
  OrtStatus* apply(OrtSessionOptions* session) const;

 private:
  void choose_provider(const std::string& name);
  OrtStatus* append_provider(OrtSessionOptions* session) const;

  const OrtApi* api_ = nullptr;
  std::string provider_;  ///< as "Xnnpack"; empty for the CPU's own
  plugin::Pairs provider_options_;
  plugin::Pairs config_;
  std::vector<std::string> operator_libraries_;
};

}  // namespace opsieve::ort
