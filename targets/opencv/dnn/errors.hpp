#pragma once

#include <opencv2/core.hpp>

#include "common/plugin.hpp"

namespace opsieve::opencv {

/// One line, without the values that vary from case to case.
std::string describe(const std::string& file, const std::string& message);

/// What an exception of a loaded model means.
plugin::Error classify(const cv::Exception& error);

}  // namespace opsieve::opencv
