#include <algorithm>
#include <cmath>
#include <numbers>

#include "bounds/more_functions.hpp"
#include "ops/elementwise/family.hpp"

namespace opsieve {
namespace {

/// An attribute, which a kernel may convert to the working type. That type is known once the input is
/// declared.
Real parameter(Signature& s, const char* name, double lo, double hi) { return rounded(s.real(name, lo, hi)); }

/// A constant that the operator's function body writes as a float32.
Real single_precision(double value) { return rounded({value * (1 - 0x1p-24), value * (1 + 0x1p-24)}); }

/// `below` of the negative part of `x`; the rest, NaN too, stays as it is.
template <class Value, class Function>
Value where_negative(Value x, const Function& below) {
  if (!(x.lo < 0)) return x;
  Value part = x;
  part.hi = std::min<decltype(x.hi)>(x.hi, 0);
  return x.hi < 0 ? below(part) : hull(below(part), Value(0, x.hi));
}

void relu(Signature& s) {
  const Input x = s.input(0);
  s.result(max(*x, Bounds(x.type, {})));
}

void leaky_relu(Signature& s) {
  const Input input = s.input(0);
  const Real alpha = parameter(s, "alpha", -1, 2);
  s.result(map(*input, [&](Real x) { return where_negative(x, [&](Real v) { return alpha * v; }); }));
}

void prelu(Signature& s) {
  const Input x = s.input(0);
  const Input slope = s.input_broadcast_to(1, x, Values::weights());
  s.result(zip_any(x.type, *x, *slope, []<class Value>(Value v, Value factor) {
    return where_negative(v, [&](Value part) { return factor * part; });
  }));
}

Real elu_of(Real x, Real alpha) {
  return where_negative(x, [&](Real v) { return alpha * expm1(v); });
}

void elu(Signature& s) {
  const Input input = s.input(0);
  const Real alpha = parameter(s, "alpha", -1, 3);
  s.result(map(*input, [&](Real x) { return elu_of(x, alpha); }));
}

void selu(Signature& s) {
  const Input input = s.input(0);
  const Real alpha = parameter(s, "alpha", -1, 3);
  const Real gamma = parameter(s, "gamma", -1, 3);
  s.result(map(*input, [&](Real x) { return gamma * elu_of(x, alpha); }));
}

void celu(Signature& s) {
  const Input input = s.input(0);
  const Real alpha = parameter(s, "alpha", 0.125, 3);
  s.assume("alpha is positive", alpha.lo > 0);  // otherwise the text and the function body differ
  s.result(map(*input, [&](Real x) {
    const Real y = alpha * elu_of(x / alpha, 1.0);
    return x.nan ? hull(y, 0.0) : y;  // the text's min and max may drop a NaN
  }));
}

/// x times a function of x, which is no longer a scaled contraction.
Bounds gated(const Bounds& x, const Bounds& gate) {
  Bounds y = x * gate;
  y.terms = 0;
  return y;
}

void gelu(Signature& s) {
  const bool with_erf = s.word("approximate", {"none", "tanh"}) == "none";
  const Input input = s.input(0);
  const Bounds& x = *input;
  if (with_erf) return s.result(gated(x * 0.5, erf(x * approximate(std::numbers::sqrt2 / 2, 2)) + 1.0));
  const Real scale = single_precision(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  const Bounds inner = x * scale * ((square(x) * single_precision(0.044715)) + 1.0);
  s.result(gated(x * 0.5, tanh(inner) + 1.0));
}

Bounds hard_sigmoid_of(const Bounds& x, Real alpha, Real beta) {
  // Never exactly 1: fused with a product, it may be computed as x * clip(x + 3, 0, 6) / 6.
  const Bounds one = Bounds::filled(x.type, {}, approximate(1.0, 2));
  return max(min((x * alpha) + beta, one), Bounds(x.type, {}));
}

void hard_sigmoid(Signature& s) {
  const Input x = s.input(0);
  const Real alpha = parameter(s, "alpha", -1, 1);
  const Real beta = parameter(s, "beta", -0.5, 1);
  s.result(hard_sigmoid_of(*x, alpha, beta));
}

void hard_swish(Signature& s) {
  const Input input = s.input(0);
  const Bounds& x = *input;
  const Real sixth = single_precision(1.0 / 6);
  Bounds y = gated(x, hard_sigmoid_of(x, sixth, 0.5));
  // As (x / 6) * clip(x + 3, 0, 6), the first factor underflows before the result does.
  const double underflows = 16 * working().normal;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (const Real value = x.real(i); value.is_finite() && value.magnitude() < underflows)
      y.set(i, hull(y.real(i), value * sixth * (value + 3.0)));
  }
  s.result(std::move(y));
}

void swish(Signature& s) {
  const Input x = s.input(0);
  const Real alpha = parameter(s, "alpha", -1, 2);
  s.result(gated(*x, sigmoid(*x * alpha)));
}

void mish(Signature& s) {
  const Input input = s.input(0);
  const Bounds& x = *input;
  s.result(gated(x, tanh(map_as<Real>(x.type, x, softplus))));
}

void softplus_op(Signature& s) {
  const Input input = s.input(0);
  // The function body is log(exp(x) + 1) as written, which overflows with the exponential.
  const double overflows = approximate(std::log(working().max), 2).lo;
  s.result(map(*input, [&](Real x) { return x.hi >= overflows ? hull(softplus(x), kInf) : softplus(x); }));
}

void softsign(Signature& s) {
  const Input input = s.input(0);
  const Bounds& x = *input;
  s.result(gated(x, Bounds::filled(x.type, {}, 1.0) / (abs(x) + 1.0)));
}

/// A comparison that holds shows that `x` is no NaN.
Real numbers_of(Real x) { return {x.lo, x.hi}; }
Integer numbers_of(Integer x) { return x; }

void thresholded_relu(Signature& s) {
  const Input input = s.input(0);
  const Real alpha = parameter(s, "alpha", -2, 2);
  s.result(map(*input, [&](Real x) { return select(less(alpha, x), numbers_of(x), 0.0); }));
}

template <class Value>
Bounds shrunk(const Bounds& x, Value limit, Value bias) {
  return map_as<Value>(x.type, x, [&](Value v) {
    return select(less(v, -limit), numbers_of(v) + bias,
                  select(less(limit, v), numbers_of(v) - bias, Value(0)));
  });
}

void shrink(Signature& s) {
  const float limit = s.real("lambd", 0, 3);
  const float bias = s.real("bias", -3, 3);
  const Input x = s.input(0);
  if (is_float(x.type)) return s.result(shrunk(*x, rounded(limit), rounded(bias)));
  // The function body truncates the attributes, and the text the result.
  s.assume("lambd is not negative", limit >= 0);
  s.result(shrunk(*x, truncated(limit), truncated({std::floor(bias), std::ceil(bias)})));
}

}  // namespace

void add_activation_ops(Declarations& all) {
  all.insert(all.end(), {{"Relu", relu},
                         {"LeakyRelu", leaky_relu},
                         {"PRelu", prelu},
                         {"Elu", elu},
                         {"Selu", selu},
                         {"Celu", celu},
                         {"Gelu", gelu},
                         {"HardSigmoid", hard_sigmoid},
                         {"HardSwish", hard_swish},
                         {"Swish", swish},
                         {"Mish", mish},
                         {"Softplus", softplus_op},
                         {"Softsign", softsign},
                         {"ThresholdedRelu", thresholded_relu},
                         {"Shrink", shrink}});
}

}  // namespace opsieve
