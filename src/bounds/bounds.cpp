#include "bounds/bounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include <utility>

#include "base/error.hpp"
#include "bounds/element_limit.hpp"

namespace opsieve {
namespace {

double bits_of(Int128 value) { return std::bit_cast<double>(static_cast<int64_t>(value)); }

constinit thread_local int64_t most_elements = kMaxJudgedElements;

size_t judged_count(const Shape& shape) {
  const int64_t count = element_count(shape);
  if (count > most_elements) {
    throw Unsupported(fmt::format("shape {} has more than the {} elements that can be judged",
                                  shape_text(shape), most_elements));
  }
  return count;
}

void expect_exact(const Bounds& bounds) {
  if (!bounds.is_exact())
    throw Unsupported("a shape or a choice depends on a value that is not known exactly");
}

/// Enough digits to tell neighbouring values of the type apart, and all of them for a point.
std::string real_text(double value, DType type) {
  if (type == DType::float64) return fmt::format("{}", value);
  const auto single = static_cast<float>(value);
  return single == value ? fmt::format("{}", single) : fmt::format("{:.9g}", value);
}

}  // namespace

ElementLimit::ElementLimit(int64_t most)
    : outer_(std::exchange(most_elements, std::min(most, most_elements))) {}

ElementLimit::~ElementLimit() { most_elements = outer_; }

Bounds::Bounds(DType element_type, Shape dimensions)
    : type(element_type), shape(std::move(dimensions)), lo(judged_count(shape)), hi(lo.size()) {}

Bounds::Bounds(const Tensor& tensor)
    : type(tensor.type), shape(tensor.shape), lo(judged_count(shape)), signed_zeros(is_float(type)) {
  if (!is_float(type)) {
    std::ranges::transform(tensor.integers(), lo.begin(), bits_of);
    hi = lo;
    return;
  }
  tensor.read_reals(lo);
  hi = lo;
  for (int64_t i = 0; i < size(); ++i) {
    if (std::isnan(lo[i])) [[unlikely]]
      set(i, Real::only_nan());
  }
}

Bounds Bounds::filled(DType type, Shape shape, Real value) {
  if (!is_float(type)) return filled_with_integer(type, std::move(shape), truncated(value));
  Bounds result(type, std::move(shape));
  std::ranges::fill(result.lo, value.lo);
  std::ranges::fill(result.hi, value.hi);
  if (value.nan) result.nan.assign(result.lo.size(), 1);
  return result;
}

Bounds Bounds::filled_with_integer(DType type, Shape shape, Integer value) {
  if (is_float(type)) {
    const WorkingIn precision(type);
    return filled(type, std::move(shape), to_real(value));
  }
  Bounds result(type, std::move(shape));
  if (result.size() == 0) return result;
  result.set(0, value);
  std::ranges::fill(result.lo, double{result.lo[0]});
  std::ranges::fill(result.hi, double{result.hi[0]});
  return result;
}

Bounds Bounds::of_integers(DType type, Shape shape, const Ints& values) {
  return Bounds(Tensor::from_integers(type, std::move(shape), values));
}

void Bounds::set(int64_t i, Integer value) {
  // Looked up, since this runs for every element.
  static const auto ranges = [] {
    std::array<Integer, kDTypeCount> table;
    for (const DType each : (TypeSet::all() - TypeSet::floats()).list()) {
      table[static_cast<size_t>(each)] = {lowest_integer(each), highest_integer(each)};
    }
    return table;
  }();
  const Integer& range = ranges[static_cast<size_t>(type)];
  if (value.lo < range.lo || value.hi > range.hi) value = range;
  lo[i] = bits_of(value.lo);
  hi[i] = bits_of(value.hi);
}

void Bounds::include(int64_t i, const Bounds& source, int64_t from) {
  if (!is_float(type)) {
    set(i, hull(integer(i), source.integer(from)));
    return;
  }
  const Real other = source.real(from);
  if (lo[i] == 0 && other.lo == 0 && std::signbit(lo[i]) != std::signbit(other.lo)) signed_zeros = false;
  set(i, hull(real(i), other));
}

void Bounds::set_any(int64_t i) {
  visit_kind(type, [&]<class Value> { set(i, Value::any()); });
}

bool Bounds::is_exact() const {
  if (!is_float(type))
    return lo.empty() || std::memcmp(lo.data(), hi.data(), lo.size() * sizeof(double)) == 0;
  for (int64_t i = 0; i < size(); ++i) {
    if (const Real x = real(i); !x.is_point() && x.has_numbers()) return false;
  }
  return true;
}

Ints Bounds::integers() const {
  expect_exact(*this);
  Ints values(size());
  for (int64_t i = 0; i < size(); ++i) {
    if (!is_float(type)) {
      values[i] = std::bit_cast<int64_t>(lo[i]);
    } else if (std::abs(lo[i]) < 0x1p63) {
      values[i] = static_cast<int64_t>(lo[i]);
    } else {
      throw Unsupported(fmt::format("{} is used as an integer", element_text(i)));
    }
  }
  return values;
}

std::vector<double> Bounds::reals() const {
  expect_exact(*this);
  std::vector<double> values(size());
  for (int64_t i = 0; i < size(); ++i) {
    if (is_float(type)) {
      values[i] = real(i).has_numbers() ? lo[i] : std::nan("");
    } else {
      values[i] = static_cast<double>(integer(i).lo);
    }
  }
  return values;
}

std::string Bounds::element_text(int64_t i) const {
  if (!is_float(type)) {
    const Integer x = integer(i);
    if (x.is_point()) return fmt::format("{}", x.lo);
    if (x.lo == lowest_integer(type) && x.hi == highest_integer(type)) return "any";
    return fmt::format("[{}, {}]", x.lo, x.hi);
  }
  const Real x = real(i);
  if (!x.has_numbers()) return "nan";
  if (x.nan && x.lo == -kInf && x.hi == kInf) return "any";
  const std::string low = real_text(x.lo == 0 && !signed_zeros ? 0 : x.lo, type);
  const std::string numbers = x.lo == x.hi ? low : fmt::format("[{}, {}]", low, real_text(x.hi + 0.0, type));
  return x.nan ? numbers + " or nan" : numbers;
}

}  // namespace opsieve
