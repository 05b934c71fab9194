#include "bounds/real.hpp"

#include <utility>

#include "bounds/narrowing.hpp"
#include "bounds/rounding.hpp"

namespace opsieve {
namespace {

const std::array<Precision, kDTypeCount> kPrecisions = [] {
  std::array<Precision, kDTypeCount> table;
  for (int number = 0; number < kDTypeCount; ++number) {
    const DType type = is_float(static_cast<DType>(number)) ? static_cast<DType>(number) : DType::float64;
    const TypeInfo& format = info(type);
    table[number] = {type, std::ldexp(1.0, -format.fraction_bits),
                     std::ldexp(1.0, format.min_exponent - format.fraction_bits),
                     std::ldexp(1.0, format.min_exponent), format.max};
  }
  return table;
}();

const std::array<Precision, kDTypeCount> kFlushingPrecisions = [] {
  std::array<Precision, kDTypeCount> table = kPrecisions;
  for (Precision& precision : table) {
    if (precision.normal <= FLT_MIN) precision.subnormal = precision.normal;
  }
  return table;
}();

constexpr Precision kDouble{DType::float64, DBL_EPSILON, DBL_TRUE_MIN, DBL_MIN, DBL_MAX};
constinit thread_local const Precision* current_precision = &kDouble;
constinit thread_local bool relaxed_float32 = false;
constinit thread_local Narrowing narrowed;

bool may_be_infinite(Real x) { return x.lo == -kInf || x.hi == kInf; }
bool may_be_finite(Real x) { return x.lo < kInf && x.hi > -kInf; }
bool in_range(double lo, double hi) { return std::abs(lo) + std::abs(hi) < kInf; }

/// The hull of an operation over the corners of its operands, where one of them or the result is not finite.
template <class Operation>
Real over_corners(Real a, Real b, const Operation& operation) {
  Real result = Real::nothing();
  for (const double x : {a.lo, a.hi}) {
    for (const double y : {b.lo, b.hi}) {
      const double value = operation(x, y);
      result = hull(result, in_range(x, 0) && in_range(y, 0) ? finite_in_truth(value) : Real(value));
    }
  }
  result.nan |= a.nan || b.nan;
  return result;
}

/// Knuth's TwoSum.
bool sum_is_exact(double a, double b, double sum) {
  const double b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part) == 0;
}

bool product_is_exact(double a, double b, double product) {
  return std::abs(product) >= kLeastCheckedProduct && std::fma(a, b, -product) == 0;
}

Real reciprocal(Real x) {
  if (!x.has_numbers()) return x;
  if (x.contains(0)) return {-kInf, kInf, x.nan};
  const Real result{std::min(1 / x.hi, DBL_MAX), std::max(1 / x.lo, -DBL_MAX), x.nan};
  const bool power_of_two = x.lo == x.hi && (std::bit_cast<uint64_t>(x.lo) << 12) == 0;
  return power_of_two ? rounded(result) : widened(working(), result);
}

}  // namespace

const Precision& precision_of(DType type) { return kPrecisions[static_cast<size_t>(type)]; }

const Precision& working() { return *current_precision; }

WorkingIn::WorkingIn(DType type) : outer_(current_precision) {
  if (relaxed_float32 && type == DType::float32) type = DType::float16;
  if (narrowed.single && type == DType::float64) type = DType::float32;
  current_precision = &(narrowed.flushes ? kFlushingPrecisions : kPrecisions)[static_cast<size_t>(type)];
}

WorkingIn::~WorkingIn() { current_precision = outer_; }

RelaxedScope::RelaxedScope(bool relaxed) : outer_(relaxed_float32) { relaxed_float32 = relaxed; }

RelaxedScope::~RelaxedScope() { relaxed_float32 = outer_; }

NarrowingScope::NarrowingScope(Narrowing narrowing) : outer_(std::exchange(narrowed, narrowing)) {}

NarrowingScope::~NarrowingScope() { narrowed = outer_; }

Real rounded(Real x) { return x.lo == x.hi && holds(working(), x.lo) ? x : widened(working(), x); }

Real approximate(Real x, double ulps, double absolute) {
  if (!x.has_numbers()) return x;
  const Precision& precision = working();
  const double share = std::min(ulps * precision.epsilon, DBL_MAX);
  const BothEnds given = {x.lo, -x.hi};
  BothEnds ends = lowered(given, share, precision.subnormal) - absolute;
  ends = ((ends > 0) & (ends < precision.normal)) != 0 ? BothEnds{} : ends;
  ends = ((given == kInf) | (given == -kInf)) != 0 ? given : ends;
  return overflowing(precision, {ends[0], -ends[1], x.nan});
}

Real operator+(Real a, Real b) {
  const Real sum{a.lo + b.lo, a.hi + b.hi, a.nan || b.nan};
  if (!in_range(sum.lo, sum.hi)) [[unlikely]] {
    if (!a.has_numbers() || !b.has_numbers()) return {kInf, -kInf, sum.nan};
    return widened(working(), over_corners(a, b, [](double x, double y) { return x + y; }));
  }
  const bool exact =
      a.lo == a.hi && b.lo == b.hi && holds(working(), sum.lo) && sum_is_exact(a.lo, b.lo, sum.lo);
  return exact ? sum : widened(working(), sum);
}

Real operator-(Real a, Real b) { return a + -b; }

Real operator*(Real a, Real b) {
  const double p = a.lo * b.lo;
  const double q = a.lo * b.hi;
  const double r = a.hi * b.lo;
  const double s = a.hi * b.hi;
  const bool nan = a.nan || b.nan;
  if (!in_range(std::abs(p) + std::abs(q), std::abs(r) + std::abs(s))) [[unlikely]] {
    if (!a.has_numbers() || !b.has_numbers()) return {kInf, -kInf, nan};
    Real product = over_corners(a, b, [](double x, double y) { return x * y; });
    for (const auto& [zero, other] : {std::pair(a, b), std::pair(b, a)}) {
      if (zero.contains(0) && may_be_finite(other)) product = hull(product, 0.0);
      product.nan |= zero.contains(0) && may_be_infinite(other);
    }
    return widened(working(), product);
  }
  if (a.lo == a.hi && b.lo == b.hi && holds(working(), p) && product_is_exact(a.lo, b.lo, p))
    return {p, p, nan};
  return widened(working(), {std::min({p, q, r, s}), std::max({p, q, r, s}), nan});
}

Real operator/(Real a, Real b) {
  if (a.lo == 0 && a.hi == 0 && b.lo == 0 && b.hi == 0) return Real::only_nan();
  return a * reciprocal(b);
}

Real square(Real x) {
  const Real size = abs(x);
  if (size.lo > 0) return size * size;
  return {0, (Real(size.hi) * Real(size.hi)).hi, x.nan};
}

Real operator-(Real x) { return {-x.hi, -x.lo, x.nan}; }

Real abs(Real x) {
  if (!x.has_numbers()) return x;
  return {std::max({0.0, x.lo, -x.hi}), std::abs(x.magnitude()), x.nan};
}

Real hull(Real a, Real b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi), a.nan || b.nan}; }

Real min(Real a, Real b) { return -max(-a, -b); }

Real max(Real a, Real b) {
  Real result{std::max(a.lo, b.lo), std::max(a.hi, b.hi), a.nan || b.nan};
  if (a.nan) result = hull(result, b);
  if (b.nan) result = hull(result, a);
  return result;
}

Integer less(Real a, Real b) { return Integer::truth(!a.nan && !b.nan && a.hi < b.lo, a.lo < b.hi); }

Integer less_or_equal(Real a, Real b) {
  return Integer::truth(!a.nan && !b.nan && a.hi <= b.lo, a.has_numbers() && b.has_numbers() && a.lo <= b.hi);
}

Integer equal(Real a, Real b) {
  return Integer::truth(a.is_point() && b.is_point() && a.lo == b.lo,
                        std::max(a.lo, b.lo) <= std::min(a.hi, b.hi));
}

Real select(Integer condition, Real a, Real b) {
  if (condition.is_point()) return condition.lo != 0 ? a : b;
  return hull(a, b);
}

}  // namespace opsieve
