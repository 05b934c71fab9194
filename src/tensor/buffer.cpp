#include "tensor/buffer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "tensor/seeded.hpp"

namespace opsieve {
namespace {

void expect_bytes(const std::string& bytes, DType type, const Shape& shape) {
  const size_t needed = byte_count(type, element_count(shape));
  if (bytes.size() != needed) {
    throw Invalid(fmt::format("the buffer holds {} bytes, but {}{} needs {}", bytes.size(), type,
                              shape_text(shape), needed));
  }
}

void validate_seeded(const Seeded& seeded) {
  constexpr double kMostSteps = 0x1p62;
  if (!std::isfinite(seeded.hi - seeded.lo) || seeded.lo > seeded.hi) {
    throw Invalid(fmt::format("seeded values need a finite range, not [{}, {}]", seeded.lo, seeded.hi));
  }
  const double reach = std::max(-seeded.lo, seeded.hi);
  if ((seeded.spread == Seeded::Spread::grid && !(seeded.step > 0 && reach / seeded.step < kMostSteps)) ||
      (seeded.spread == Seeded::Spread::magnitudes && !(seeded.step >= 0 && seeded.step <= 1000))) {
    throw Invalid(fmt::format("seeded values cannot have step {}", seeded.step));
  }
  if (!(seeded.planted_share >= 0 && seeded.planted_share <= 1)) {
    throw Invalid(fmt::format("the planted share {} is not between 0 and 1", seeded.planted_share));
  }
}

Tensor repeat(const Scalar& value, DType type, const Shape& shape) {
  const Tensor one{type, {}, value.bytes};
  const int64_t count = element_count(shape);
  if (is_float(type)) return Tensor::from_reals(type, shape, std::vector(count, one.reals()[0]));
  return Tensor::from_integers(type, shape, Ints(count, one.integers()[0]));
}

}  // namespace

Literal literal(Tensor tensor) { return {std::make_shared<const std::string>(std::move(tensor.bytes))}; }

Scalar scalar(DType type, double value) { return {Tensor::from_reals(type, {}, {&value, 1}).bytes}; }

void validate_buffer(const Buffer& buffer, DType type, const Shape& shape) {
  if (const auto* value = std::get_if<Scalar>(&buffer)) expect_bytes(value->bytes, type, {});
  if (const auto* values = std::get_if<Literal>(&buffer)) expect_bytes(*values->bytes, type, shape);
  if (const auto* seeded = std::get_if<Seeded>(&buffer)) validate_seeded(*seeded);
}

Tensor materialize(const Buffer& buffer, DType type, const Shape& shape) {
  if (const auto* values = std::get_if<Literal>(&buffer)) return {type, shape, *values->bytes};
  // Each takes 8 bytes on the way, however narrow its type.
  if (element_count(shape) > int64_t{1} << 28)
    throw Unsupported(fmt::format("shape {} is over the limit of 2^28 generated values", shape_text(shape)));
  if (const auto* seeded = std::get_if<Seeded>(&buffer)) return draw_values(*seeded, type, shape);
  if (const auto* value = std::get_if<Scalar>(&buffer)) return repeat(*value, type, shape);
  return {type, shape, std::string(byte_count(type, element_count(shape)), '\0')};
}

}  // namespace opsieve
