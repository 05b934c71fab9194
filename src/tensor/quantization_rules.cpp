#include "tensor/quantization_rules.hpp"

#include <cmath>

#include "base/require.hpp"

namespace opsieve {

void validate_quantization(const Quantization& quantization, DType type, const Shape& shape) {
  for (const float scale : quantization.scales) {
    require(std::isfinite(scale) && scale > 0, "quantization scale {} is not positive and finite", scale);
  }
  require(quantization.zero_points.empty() || quantization.zero_points.size() == quantization.scales.size(),
          "quantization has {} scales but {} zero points", quantization.scales.size(),
          quantization.zero_points.size());
  require(quantization.block_size >= 0 && quantization.block_size <= kMaxElements,
          "quantization cannot have block size {}", quantization.block_size);
  require(quantization.block_size == 0 || quantization.axis, "quantization in blocks needs an axis");
  require(quantization.axis.value_or(0) >= 0, "quantization axis {} is negative",
          quantization.axis.value_or(0));
  if (type == DType::none) return;

  const bool small_float = is_float(type) && info(type).bits <= 8;
  require(is_integer(type) || small_float, "quantization does not apply to {}", type);
  if (const auto axis = quantization.axis) {
    require(*axis < std::ssize(shape), "quantization axis {} is outside rank {}", *axis, shape.size());
  }
  const int64_t needed = element_count(quantization.parameter_shape(shape));
  require(std::ssize(quantization.scales) == needed, "quantization has {} scales but needs {}",
          quantization.scales.size(), needed);
  for (const int64_t zero : quantization.zero_points) {
    require(small_float ? zero == 0 : zero >= lowest_integer(type) && zero <= highest_integer(type),
            "quantization zero point {} does not fit {}", zero, type);
  }
}

}  // namespace opsieve
