#pragma once

#include <opsieve/target.h>

#include <opencv2/core.hpp>

#include "ends.hpp"

namespace opsieve::opencv {

/// Throws plugin::Error for a type that OpenCV lacks.
cv::Mat to_mat(const OpsieveTensor& tensor);

/// The result points into `mat`, which may be converted first, and into `shape`.
OpsieveTensor to_tensor(cv::Mat& mat, const Declared& declared, std::vector<int64_t>& shape);

}  // namespace opsieve::opencv
