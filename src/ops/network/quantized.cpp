#include <cmath>
#include <optional>

#include "bounds/compare.hpp"
#include "bounds/elementwise.hpp"
#include "bounds/movement.hpp"
#include "bounds/quantize.hpp"
#include "ops/network/common.hpp"
#include "ops/network/convolution.hpp"
#include "ops/network/family.hpp"
#include "ops/network/matrix.hpp"

namespace opsieve::network {
namespace {

/// How an operand's scales and zero points lie. By default there is one of each.
struct Granularity {
  Dims generated;
  Dims widest;       ///< what they must broadcast to
  int trailing = 0;  ///< the operand's axes after the one that a plain list runs along
};

Granularity per_output_channel(Signature& s, const Dims& w) {
  return {one_in(s, 2) ? Dims{w[0]} : Dims(), join({w[0]}, Dims::repeat(w.rank() - 1, 1)), w.rank() - 1};
}

/// `inner` is the contracted axis: -1 for one per row, -2 for one per column.
Granularity per_line(Signature& s, const Dims& matrix, int inner) {
  if (matrix.rank() == 1) return {};
  const Dims widest = matrix.with(inner, 1);
  const Dims lines = matrix.rank() == 2 ? Dims{widest.product()} : widest;
  return {one_in(s, inner == -1 ? 8 : 3) ? lines : Dims(), widest, inner == -1 ? 1 : 0};
}

/// The parameters in the shape that broadcasts against their operand.
Bounds aligned(Signature& s, const Input& parameters, const Granularity& granularity) {
  if (parameters->size() == 1) {
    s.assume("a single scale or zero point has no more axes than its operand",
             parameters.rank() <= std::max(granularity.widest.rank(), 1));
    return reshape(*parameters, {});
  }
  const Shape shape =
      parameters.rank() == 1 ? column_shape(parameters->size(), granularity.trailing) : parameters->shape;
  s.require("scales and zero points match their operand", broadcastable_to(shape, granularity.widest));
  return reshape(*parameters, shape);
}

/// Signed weights stay within 64, so that no pair of products with 8-bit values passes 16 bits: x86 kernels
/// without VNNI are documented to saturate there.
Values weight_values(Signature& s, Slot slot) {
  if (one_in(s, 2)) {
    s.prefer_types(slot, TypeSet::all() - TypeSet{DType::int8});
    return Values::weights();
  }
  s.prefer_types(slot, {DType::int8});
  return {.lo = -64, .hi = 64, .strict = true, .parameter = true};
}

/// Often symmetric or the same throughout, which kernels treat apart.
std::vector<double> draw_zero_points(Random& random, const Shape& shape, DType type) {
  std::vector<double> points(element_count(shape), type == DType::uint8 ? 128 : 0);
  if (is_float(type) || random.chance(0.35)) return points;
  const auto lowest = static_cast<int64_t>(lowest_integer(type));
  const auto draw = [&] {
    return static_cast<double>(lowest +
                               (random.chance(0.25) ? random.pick({0, 255}) : random.between(0, 255)));
  };
  if (random.chance(0.6)) {
    std::ranges::fill(points, draw());
  } else {
    std::ranges::generate(points, draw);
  }
  return points;
}

/// The operand less its zero point, in a type that holds the products.
Bounds centred(Signature& s, const Input& x, Slot zero_point, const Granularity& granularity, DType wide) {
  if (!s.has(zero_point)) return cast(*x, wide);
  const Input points = s.input_drawn(
      zero_point, granularity.generated,
      [&](Random& random, const Shape& shape) { return draw_zero_points(random, shape, x.type); });
  return cast(*x, wide) - cast(aligned(s, points, granularity), wide);
}

double power_of_two_below(double value) { return std::ldexp(1.0, std::ilogb(value)); }

/// Powers of two make exact ties.
Bounds declare_scale(Signature& s, Slot slot, const Granularity& granularity, bool dyadic) {
  const Input scales = s.input_drawn(slot, granularity.generated, [&](Random& random, const Shape& shape) {
    std::vector<double> values(element_count(shape));
    const double typical = std::ldexp(1.0, -static_cast<int>(random.between(0, 6)));
    for (double& value : values) {
      value = typical * random.uniform(0.25, 1);
      if (dyadic) value = power_of_two_below(value);
    }
    return values;
  });
  return aligned(s, scales, granularity);
}

/// This fixes the result's type, so it comes before any value is read.
Input declare_result_zero_point(Signature& s, DType input_type) {
  if (all_but_one_in(s, 8)) s.prefer_types("y_zero_point", {input_type});
  return s.input("y_zero_point", {0, s.given_rank("y_zero_point") < 0 ? 0 : 1}, Values::weights());
}

/// Declares the result's scale, and quantizes `sums * scales` with it.
Bounds requantize(Signature& s, const Bounds& sums, const Bounds& scales, const Input& zero_point,
                  bool dyadic) {
  const Input y_scale = s.input_drawn("y_scale", {}, [&](Random& random, const Shape&) {
    // Most results then lie within the type, and some saturate.
    const Survey range = survey(sums);
    const double largest =
        std::clamp(std::max(-range.lo, range.hi), 1.0, 1e5) * std::clamp(survey(scales).hi, 1e-4, 1.0);
    const double scale = largest / random.uniform(20, 300);
    return std::vector{dyadic ? power_of_two_below(scale) : scale};
  });
  const Bounds multiplier = scales / aligned(s, y_scale, {});
  const double scale_epsilon = working().epsilon;

  const WorkingIn single(DType::float32);
  const double coarseness = scale_epsilon / working().epsilon;
  const Bounds steps = zip(cast(sums, DType::float32), multiplier, [&](Real sum, Real factor) {
    const Real product = sum * factor;
    // The scales may be applied in any order, and the zero point added before the rounding.
    return product.is_point() && coarseness == 1
               ? product
               : approximate(product, 2 * coarseness, 128 * working().epsilon);
  });
  return quantize(steps, Bounds::filled(DType::float32, {}, 1.0), aligned(s, zero_point, {}));
}

void conv_integer(Signature& s) {
  const Input x = image_input(s, "x");
  const Input w = s.input("w", rank_is(x.rank()), weight_values(s, "w"));
  const Convolution shapes = declare_convolution(s, x, w);
  const Bounds image = centred(s, x, "x_zero_point", {}, DType::int32);
  const Bounds weights = centred(s, w, "w_zero_point", per_output_channel(s, w), DType::int32);
  s.result(convolve(image, weights, *shapes.groups, gathering(solved(shapes.window))));
}

void qlinear_conv(Signature& s) {
  const Input x = image_input(s, "x");
  const Input w = s.input("w", rank_is(x.rank()), weight_values(s, "w"));
  const Convolution shapes = declare_convolution(s, x, w);
  std::optional<Input> bias;
  if (s.has("B")) bias = s.input_shaped("B", {w[0]}, {.lo = -4000, .hi = 4000, .parameter = true});
  const Granularity channels = per_output_channel(s, w);
  const Input zero_point = declare_result_zero_point(s, x.type);
  const bool dyadic = one_in(s, 3);

  const Bounds image = centred(s, x, "x_zero_point", {}, DType::int32);
  const Bounds weights = centred(s, w, "w_zero_point", channels, DType::int32);
  Bounds sums = convolve(image, weights, *shapes.groups, gathering(solved(shapes.window)));
  if (bias) sums = add_bias(sums, **bias);
  const Bounds x_scale = declare_scale(s, "x_scale", {}, dyadic);
  const Bounds scales = declare_scale(s, "w_scale", channels, dyadic) * x_scale;
  s.result(
      requantize(s, sums, reshape(scales, column_shape(scales.size(), x.rank() - 2)), zero_point, dyadic));
}

void mat_mul_integer(Signature& s) {
  const auto [a, b, y] = declare_matrix_product(s, "A", "B", weight_values(s, "B"));
  const Bounds left = centred(s, a, "a_zero_point", per_line(s, a, -1), DType::int32);
  const Bounds right = centred(s, b, "b_zero_point", per_line(s, b, -2), DType::int32);
  s.result(reshape(matmul_promoted(left, right), y.values()));
}

void qlinear_mat_mul(Signature& s) {
  if (all_but_one_in(s, 8)) s.prefer_types("a", {DType::int8, DType::uint8});
  const auto [a, b, y] = declare_matrix_product(s, "a", "b", weight_values(s, "b"));
  const Granularity rows = per_line(s, a, -1);
  const Granularity columns = per_line(s, b, -2);
  const Input zero_point = declare_result_zero_point(s, a.type);
  const bool dyadic = one_in(s, 3);
  if (all_but_one_in(s, 4)) s.prefer_types("a_scale", {DType::float32});
  const Bounds a_scale = declare_scale(s, "a_scale", rows, dyadic);
  const Bounds b_scale = declare_scale(s, "b_scale", columns, dyadic);

  const WorkingIn single(DType::float32);
  const DType wide = is_float(a.type) || is_float(b.type) ? DType::float32 : DType::int32;
  const Bounds left = centred(s, a, "a_zero_point", rows, wide);
  const Bounds sums = matmul_promoted(left, centred(s, b, "b_zero_point", columns, wide));
  const WorkingIn scaling(a_scale.type);
  s.result(reshape(requantize(s, sums, a_scale * b_scale, zero_point, dyadic), y.values()));
}

}  // namespace
}  // namespace opsieve::network

void opsieve::add_quantized_products(Declarations& all) {
  all.push_back({"ConvInteger", network::conv_integer});
  all.push_back({"QLinearConv", network::qlinear_conv});
  all.push_back({"MatMulInteger", network::mat_mul_integer});
  all.push_back({"QLinearMatMul", network::qlinear_mat_mul});
}
