#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "bounds/real.hpp"
#include "tensor/floats.hpp"

// The steps that rounded() and approximate() are made of. vectorized.cpp repeats them on vectors, bit for
// bit.
namespace opsieve {

const Precision& precision_of(DType type);

/// The bits of a double that are clear in every normal number of the type.
inline uint64_t spare_bits(const Precision& precision) {
  return std::bit_cast<uint64_t>(1 + precision.epsilon) - std::bit_cast<uint64_t>(1.0) - 1;
}

inline bool holds(const Precision& precision, double value) {
  if ((std::bit_cast<uint64_t>(value) & spare_bits(precision)) != 0) return false;
  const double size = std::abs(value);
  if (size >= precision.normal) return size <= precision.max || size == kInf;
  return size == 0 || (size >= precision.subnormal && round_to_grid(value, precision.type) == value);
}

/// The low end and the negated high end of an interval, so that one step moves both outwards.
using BothEnds = double __attribute__((vector_size(16)));

/// Below each by `share` of it and by `least`, but not across zero. It has no branch on their signs, which no
/// processor can foresee.
inline BothEnds lowered(BothEnds ends, double share, double least) {
  const BothEnds zero = {};
  const BothEnds moved = (ends * (ends > 0 ? zero + (1 - share) : zero + (1 + share))) - least;
  return ends > 0 ? (moved < 0 ? zero : moved) : (ends < 0 ? moved : ends);
}

/// An end past the largest value reaches infinity. The other end stays: a runtime may compute in a wider
/// type.
inline Real overflowing(const Precision& precision, Real x) {
  return {x.lo < -precision.max ? -kInf : x.lo, x.hi > precision.max ? kInf : x.hi, x.nan};
}

/// `x` after one inexact rounding. A whole epsilon pays for the runtime's rounding and for ours.
inline Real widened(const Precision& precision, Real x) {
  const BothEnds ends = lowered(BothEnds{x.lo, -x.hi}, precision.epsilon, precision.subnormal);
  return overflowing(precision, {ends[0], -ends[1], x.nan});
}

/// A result that is finite in truth, though it may have overflowed our doubles.
inline Real finite_in_truth(double value) { return {std::min(value, DBL_MAX), std::max(value, -DBL_MAX)}; }

/// Below this size, the residual of a product may itself underflow.
constexpr double kLeastCheckedProduct = 0x1p-960;

}  // namespace opsieve
