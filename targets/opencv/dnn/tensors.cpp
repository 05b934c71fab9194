#include "tensors.hpp"

#include <algorithm>
#include <bit>

#include "common/plugin.hpp"

namespace opsieve::opencv {
namespace {

constexpr int32_t kFloat16 = 10;
constexpr int32_t kBfloat16 = 16;
/// By TensorProto.DataType.
constexpr int kDepths[] = {-1,      CV_32F, CV_8U,  CV_8S,  CV_16U, CV_16S, CV_32S, CV_64S, -1,
                           CV_Bool, CV_16F, CV_64F, CV_32U, CV_64U, -1,     -1,     CV_16BF};

/// To the nearest, and ties to even.
uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

// OpenCV computes 16-bit floats in float32, and leaves it to the caller to round what comes out. Its Cast
// gives bfloat16 as bits.
int32_t settle_type(cv::Mat& mat, int32_t declared) {
  if (declared == kFloat16 && mat.type() == CV_32F) mat.convertTo(mat, CV_16F);
  if (declared == kBfloat16 && mat.type() == CV_32F) {
    cv::Mat bits(mat.shape(), CV_16U);
    std::transform(mat.ptr<float>(), mat.ptr<float>() + mat.total(), bits.ptr<uint16_t>(), to_bfloat16);
    mat = bits;
  }
  if (declared == kBfloat16 && mat.type() == CV_16U) return kBfloat16;
  return static_cast<int32_t>((std::ranges::find(kDepths, mat.type()) - kDepths) % std::ssize(kDepths));
}

}  // namespace

cv::Mat to_mat(const OpsieveTensor& tensor) {
  const int depth = tensor.type < std::ssize(kDepths) ? kDepths[tensor.type] : -1;
  if (depth < 0 || tensor.rank > cv::MatShape::MAX_DIMS)
    throw plugin::Error{OPSIEVE_UNSUPPORTED, "a Mat cannot hold an input of this type or rank"};
  const std::vector<int> sizes(tensor.shape, tensor.shape + tensor.rank);
  const cv::MatShape shape = sizes.empty() ? cv::MatShape::scalar() : cv::MatShape(sizes);
  cv::Mat mat(shape, depth, const_cast<void*>(tensor.data));
  if (depth != CV_16F && depth != CV_16BF) return mat;
  cv::Mat wide(shape, CV_32F);
  if (!mat.empty()) mat.convertTo(wide, CV_32F);
  return wide;
}

OpsieveTensor to_tensor(cv::Mat& mat, const Declared& declared, std::vector<int64_t>& shape) {
  // Net::forward gives any empty result as a Mat with no type and no shape.
  if (mat.empty()) {
    if (!declared.shape) throw plugin::Error{OPSIEVE_UNSUPPORTED, "an empty Mat does not tell its shape"};
    shape = *declared.shape;
    if (!std::ranges::contains(shape, 0)) return {};
    return {declared.type, static_cast<int32_t>(shape.size()), shape.data()};
  }
  if (!mat.isContinuous()) mat = mat.clone();
  const int32_t type = settle_type(mat, declared.type);
  const cv::MatShape sizes = mat.shape();
  shape.assign(sizes.p, sizes.p + sizes.dims);
  return {type, sizes.dims, shape.data(), mat.data, opsieve_data_size(type, shape.data(), sizes.dims)};
}

}  // namespace opsieve::opencv
