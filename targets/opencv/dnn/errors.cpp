#include "errors.hpp"

#include <algorithm>

namespace opsieve::opencv {
namespace {

/// Words with which OpenCV owns up to a missing feature under a general code. A failed assertion about
/// sizes or values does not belong here: that is a finding.
constexpr std::string_view kAdmissions[] = {
    "not supported", "unsupported", "Unsupported", "not implemented", "Not implemented", "is supported",
    "are supported", "only support", "supports only", "not support",
    // A check of element types, which names those that the layer has.
    "CV_32F", "CV_64F", "CV_32S", "CV_64S", "CV_8U", "CV_8S", "CV_Bool", "func != nullptr",
    // A limit on the rank.
    "_MAX_DIMS", "inputs supported", "inputs[i].dims == 4", "x.size() == 4 || x.size() == 5",
    "sizes.size() == 4 || sizes.size() == 2"};

}  // namespace

// A check spreads over several lines. The first states it, and the others give the values.
std::string describe(const std::string& file, const std::string& message) {
  std::string text = message.substr(0, message.find('\n'));
  if (const size_t values = text.rfind("'), where"); values != std::string::npos) text.resize(values);
  if (const size_t check = text.find(" (expected: '"); check != std::string::npos)
    text.replace(check, 13, ": ");
  text.erase(0, text.find_first_not_of(">: "));
  return std::filesystem::path(file).stem().string() + ": " + text;
}

plugin::Error classify(const cv::Exception& error) {
  const auto said = [&](std::string_view phrase) { return error.err.contains(phrase); };
  const bool lacking = error.code == cv::Error::StsNotImplemented ||
                       error.code == cv::Error::StsUnsupportedFormat || error.code == cv::Error::BadDepth ||
                       std::ranges::any_of(kAdmissions, said);
  const OpsieveStatus status = error.code == cv::Error::StsNoMem ? OPSIEVE_OUT_OF_MEMORY
                               : lacking                         ? OPSIEVE_UNSUPPORTED
                                                                 : OPSIEVE_REFUSED;
  return {status, describe(error.file, error.err)};
}

}  // namespace opsieve::opencv
