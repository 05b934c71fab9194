#pragma once

#include <dlfcn.h>

#include <filesystem>

namespace opsieve::plugin {

/// lib/opsieve
inline std::filesystem::path own_folder() {
  static const char kHere = 0;
  Dl_info self = {};
  dladdr(&kHere, &self);
  return std::filesystem::path(self.dli_fname).parent_path();
}

}  // namespace opsieve::plugin
