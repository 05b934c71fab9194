#include "options.hpp"

#include <strings.h>

#include <algorithm>

#include "base/suggest.hpp"

namespace opsieve::ort {
namespace {

using plugin::Error;

constexpr std::string_view kKeys[] = {"provider", "provider.KEY", "config.KEY", "custom-ops"};
constexpr std::string_view kSuffix = "ExecutionProvider";
/// The first version of the C API that has every call below for providers.
constexpr uint32_t kProvidersApi = 15;

std::string short_name(std::string name) {
  if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
  return name;
}

/// Keys and values as the two arrays that the C API takes.
struct Columns {
  explicit Columns(const plugin::Pairs& pairs) {
    for (const auto& [key, value] : pairs) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }
  std::vector<const char*> keys, values;
};

/// For the providers that have a struct of their own.
template <class Options>
OrtStatus* append_by_struct(OrtSessionOptions* session, const Columns& given,
                            OrtStatus* (*create)(Options**) noexcept, auto update, auto append,
                            auto release) {
  Options* options = nullptr;
  OrtStatus* status = create(&options);
  if (status != nullptr) return status;
  status = update(options, given.keys.data(), given.values.data(), given.keys.size());
  if (status == nullptr) status = append(session, options);
  release(options);
  return status;
}

}  // namespace

UserOptions::UserOptions(const OrtApiBase& base, const char* const* options) : api_(base.GetApi(6)) {
  for (const auto& [key, value] : plugin::split_options(options)) {
    const std::string inner = key.substr(key.find('.') + 1);
    if (key == "provider") {
      choose_provider(value);
    } else if (key.starts_with("provider.")) {
      provider_options_.emplace_back(inner, value);
    } else if (key.starts_with("config.")) {
      config_.emplace_back(inner, value);
    } else if (key == "custom-ops") {
      operator_libraries_.push_back(std::filesystem::exists(value) ? std::filesystem::absolute(value).string()
                                                                   : value);
    } else {
      throw Error{OPSIEVE_REFUSED, unknown_name("option", key, kKeys)};
    }
  }
  if (!has_provider() && !provider_options_.empty())
    throw Error{OPSIEVE_REFUSED, "provider.KEY needs a provider=NAME other than CPU"};
  if (has_provider() && base.GetApi(kProvidersApi) == nullptr)
    throw Error{OPSIEVE_REFUSED, "a choice of provider needs ONNX Runtime 1.15 or later"};
}

void UserOptions::choose_provider(const std::string& name) {
  char** listed = nullptr;
  int count = 0;
  api_->ReleaseStatus(api_->GetAvailableProviders(&listed, &count));
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) names.push_back(short_name(listed[i]));
  api_->ReleaseStatus(api_->ReleaseAvailableProviders(listed, count));
  const auto known = std::ranges::find_if(
      names, [&](const std::string& one) { return strcasecmp(one.c_str(), short_name(name).c_str()) == 0; });
  if (known == names.end()) {
    const std::vector<std::string_view> views(names.begin(), names.end());
    throw Error{OPSIEVE_REFUSED, "in this build, " + unknown_name("provider", name, views)};
  }
  provider_ = *known == "CPU" ? "" : *known;
}

OrtStatus* UserOptions::append_provider(OrtSessionOptions* session) const {
  const Columns given(provider_options_);
  const OrtApi& api = *api_;
  if (provider_ == "CUDA") {
    return append_by_struct(session, given, api.CreateCUDAProviderOptions, api.UpdateCUDAProviderOptions,
                            api.SessionOptionsAppendExecutionProvider_CUDA_V2,
                            api.ReleaseCUDAProviderOptions);
  }
  if (provider_ == "Tensorrt") {
    return append_by_struct(
        session, given, api.CreateTensorRTProviderOptions, api.UpdateTensorRTProviderOptions,
        api.SessionOptionsAppendExecutionProvider_TensorRT_V2, api.ReleaseTensorRTProviderOptions);
  }
  if (provider_ == "Dnnl") {
    return append_by_struct(session, given, api.CreateDnnlProviderOptions, api.UpdateDnnlProviderOptions,
                            api.SessionOptionsAppendExecutionProvider_Dnnl, api.ReleaseDnnlProviderOptions);
  }
  // Every release takes the short names, two of which are spelt in capitals.
  const char* name =
      provider_ == "Xnnpack" ? "XNNPACK" : (provider_ == "Azure" ? "AZURE" : provider_.c_str());
  return api.SessionOptionsAppendExecutionProvider(session, name, given.keys.data(), given.values.data(),
                                                   given.keys.size());
}

OrtStatus* UserOptions::apply(OrtSessionOptions* session) const {
  for (const auto& [key, value] : config_) {
    if (OrtStatus* error = api_->AddSessionConfigEntry(session, key.c_str(), value.c_str())) return error;
  }
  for (const std::string& file : operator_libraries_) {
    void* kept_open = nullptr;
    if (OrtStatus* error = api_->RegisterCustomOpsLibrary(session, file.c_str(), &kept_open)) return error;
  }
  return has_provider() ? append_provider(session) : nullptr;
}

}  // namespace opsieve::ort
