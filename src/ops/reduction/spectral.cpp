#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "bounds/elementwise.hpp"
#include "bounds/functions.hpp"
#include "bounds/lanes.hpp"
#include "bounds/movement.hpp"
#include "ops/reduction/family.hpp"

namespace opsieve {
namespace {

constexpr double kTau = 2 * std::numbers::pi;
/// The most products in one transform: a few seconds of them.
constexpr double kMaxProducts = 0x1p32;

double middle(Real x) { return (x.lo / 2) + (x.hi / 2); }

struct Complex {
  double re = 0;
  double im = 0;
};

struct Transform {
  int64_t length = 0;
  bool inverse = false;
  bool onesided = false;

  bool gives_reals() const { return inverse && onesided; }
  int64_t inputs() const { return gives_reals() ? (length / 2) + 1 : length; }
  int64_t outputs() const { return onesided && !inverse ? (length / 2) + 1 : length; }
};

std::vector<Complex> roots_of_unity(const Transform& transform) {
  const WorkingIn own(DType::float64);
  std::vector<Complex> roots(transform.length);
  for (int64_t k = 0; k < transform.length; ++k) {
    const double angle = kTau * static_cast<double>(k) / static_cast<double>(transform.length);
    roots[k] = {middle(cos(Real(angle))), middle(sin(Real(transform.inverse ? angle : -angle)))};
  }
  return roots;
}

/// Reads the middles of one lane of `x` into `signal`, and gives how far any output may lie from their
/// transform: fast algorithms mix every input into every output.
double load_signal(const Bounds& x, Lane lane, const Transform& transform, std::vector<Complex>& signal) {
  const int64_t parts = x.shape.back();
  const auto length = static_cast<double>(transform.length);
  double spread = 0;
  double size = 0;
  for (int64_t n = 0; n < std::ssize(signal); ++n) {
    const Real re = x.real(lane[n] * parts);
    const Real im = parts == 2 ? x.real((lane[n] * parts) + 1) : Real(0);
    if (!re.is_finite() || !im.is_finite()) return kInf;
    // Half a spectrum stands for its mirror image too.
    const double weight = transform.gives_reals() && n > 0 && 2 * n < transform.length ? 2 : 1;
    signal[n] = {weight * middle(re), weight * middle(im)};
    spread += weight * ((re.hi - re.lo) + (im.hi - im.lo)) / 2;
    size += weight * (re.magnitude() + im.magnitude());
  }
  // Bluestein's algorithm convolves over up to four times the length.
  if (4 * length * size > working().max) return kInf;
  // The formula as written rounds angles of up to 2 pi times the length, four times: pi, two products and
  // a quotient. The three chirps of Bluestein's algorithm add up to the same angle.
  const double error = (((4 * kTau * length) + 32) * working().epsilon / 2) + ((length + 64) * 0x1p-53);
  return size == 0 ? 0 : spread + (error * size) + (8 * length * length * working().subnormal);
}

/// `x` ends in an axis of one or two parts.
Bounds fourier(const Bounds& x, int axis, const Transform& transform) {
  Shape signals(x.shape.begin(), x.shape.end() - 1);
  Shape shape = x.shape;
  shape[axis] = transform.outputs();
  shape.back() = transform.gives_reals() ? 1 : 2;
  Bounds y(x.type, shape);
  if (y.size() == 0 || x.size() == 0) return y;
  std::vector<Complex> signal(std::min(signals[axis], transform.inputs()));
  if (static_cast<double>(y.size()) * static_cast<double>(signal.size()) > kMaxProducts)
    throw Unsupported("a Fourier transform of more than 2^32 products");

  const std::vector<Complex> roots = roots_of_unity(transform);
  const double divisor = transform.inverse ? static_cast<double>(transform.length) : 1;
  for_each_lane(signals, axis, [&](Lane lane) {
    const double radius = load_signal(x, lane, transform, signal);
    const auto around = [&](double value) {
      return radius == kInf ? Real::any() : rounded({(value - radius) / divisor, (value + radius) / divisor});
    };
    const Lane out = lane.resized(transform.outputs());
    for (int64_t k = 0; k < out.length; ++k) {
      Complex sum;
      int64_t turn = 0;
      for (const Complex term : signal) {
        sum.re += (term.re * roots[turn].re) - (term.im * roots[turn].im);
        sum.im += (term.re * roots[turn].im) + (term.im * roots[turn].re);
        turn += turn + k < transform.length ? k : k - transform.length;
      }
      y.set(out[k] * shape.back(), around(sum.re));
      if (shape.back() == 2) y.set((out[k] * 2) + 1, around(sum.im));
    }
  });
  return y;
}

/// The text or ONNX's shape inference asks for scalars, so a list of one has no defined meaning.
void assume_scalars(Signature& s, std::initializer_list<const char*> names) {
  for (const char* name : names) s.assume("parameters are scalars", s.given_rank(name) <= 0);
}

void dft(Signature& s) {
  const Input x = s.input("input", rank_from(2));
  s.assume("a signal axis follows the batch axis of the first version", s.opset() >= 20 || x.rank() > 2);
  assume_scalars(s, {"dft_length", "axis"});
  const bool inverse = s.flag("inverse");
  const bool onesided = s.flag("onesided");
  s.require("the last axis holds a real or a complex number", x[-1] == 1 || x[-1] == 2);
  s.require("one side is taken of real input, and restored from complex",
            !onesided || x[-1] == (inverse ? 2 : 1));
  const Sym given =
      s.has("axis") ? s.integer("axis", {-x.rank(), x.rank() - 2}) : Sym(s.opset() < 20 ? 1 : -2);
  s.require("the axis is one of the signal", given >= -x.rank() && given <= x.rank() - 2 && given != -1);
  const int axis = static_cast<int>(*given < 0 ? *given + x.rank() : *given);
  const Sym length = s.has("dft_length")   ? s.integer("dft_length", {1, 128})
                     : inverse && onesided ? 2 * (x[axis] - 1)
                                           : x[axis];
  s.assume("the transform has a length", length > 0);
  s.prefer(length <= 256);
  s.fits(x.with(axis, length).with(-1, 2));
  s.result(fourier(*x, axis, {*length, inverse, onesided}));
}

void stft(Signature& s) {
  // ONNX's shape inference takes the opposite default, so its checker refuses a model that leaves this out.
  s.prefer(s.has("onesided"));
  const Input x = s.input("signal", rank_is(3));
  assume_scalars(s, {"frame_step", "frame_length"});
  const bool onesided = s.flag("onesided");
  s.require("the last axis holds a real or a complex number", x[2] == 1 || x[2] == 2);
  s.require("one side is taken of real input", !onesided || x[2] == 1);
  const Sym step = s.integer("frame_step", {1, 16});
  s.require("frames advance", step > 0);
  const std::optional<Input> window =
      s.has("window") ? std::optional(s.input("window", rank_is(1), Values::weights())) : std::nullopt;
  const bool stated = s.has("frame_length");
  s.assume("the length of a frame is given", stated || window.has_value());
  const Sym length = stated ? s.integer("frame_length", {1, 64}) : (*window)[0];
  if (window) s.require("the window is as long as a frame", (*window)[0] == length);
  s.assume("a frame fits into the signal", length > 0 && length <= x[1]);
  const Dims shape = {x[0], ((x[1] - length) / step) + 1, length, x[2]};
  s.prefer(length <= 256);
  s.fits(shape.with(3, 2));

  const int64_t parts = *x[2];
  Bounds frames = strided(*x, shape.values(), {*x[1] * parts, std::min(*step, *x[1]) * parts, parts, 1});
  if (window) frames = frames * reshape(**window, {*length, 1});
  s.result(fourier(frames, 2, {*length, false, onesided}));
}

/// Windows and filters are computed in float32 and then cast, as in ONNX's function bodies.
Bounds in_output_type(const Bounds& y, DType type) {
  if (type == DType::none || type == DType::float32) return y;
  Bounds converted = cast(y, type);
  converted.grid = DType::none;  // the model has no Cast, so the result may stay wider, as any node's may
  return converted;
}

void cosine_window(Signature& s, Real a0, Real a1, Real a2) {
  const DType type = s.output_type("output_datatype");
  assume_scalars(s, {"size"});
  const Sym size = s.integer("size", {1, 256});
  const bool periodic = s.flag("periodic");
  s.require("the size is positive", size > 0);
  s.fits({size});
  const WorkingIn precision(DType::float32);
  Bounds y(DType::float32, {*size});
  const auto period = static_cast<double>(periodic ? y.size() : y.size() - 1);
  for (int64_t n = 0; n < y.size(); ++n) {
    // The formula divides by zero for a symmetric window of one.
    if (period == 0) {
      y.set_any(n);
      continue;
    }
    const Real angle = approximate(kTau * static_cast<double>(n) / period, 2);
    y.set(n, approximate(rounded(a0) - (rounded(a1) * cos(angle)) + (rounded(a2) * cos(angle * Real(2))), 0,
                         working().epsilon));
  }
  s.result(in_output_type(y, type));
}

void hann_window(Signature& s) { cosine_window(s, 0.5, 0.5, 0); }
void blackman_window(Signature& s) { cosine_window(s, 0.42, 0.5, 0.08); }
/// ONNX gives 25/46 and 21/46, and also those to six digits.
void hamming_window(Signature& s) { cosine_window(s, {0.543478, 25.0 / 46}, {21.0 / 46, 0.456522}, 0); }

/// The spectrogram bins at which the triangles of a mel filter bank start, peak and end.
std::vector<Real> mel_edges(int64_t bands, int64_t dft_length, int64_t rate, Real lower, Real upper) {
  // The scale's factor cancels, apart from its roundings.
  const auto mel = [](Real hertz) { return approximate(log(Real(1) + (hertz / Real(700))), 2); };
  const auto number = [](int64_t value) { return rounded(static_cast<double>(value)); };
  const Real step = (mel(upper) - mel(lower)) / number(bands + 2);
  std::vector<Real> edges(bands + 2);
  for (int64_t i = 0; i < bands + 2; ++i) {
    const Real hertz = Real(700) * (exp((number(i) * step) + mel(lower)) - Real(1));
    edges[i] = max(floor(hertz / number(rate) * (number(dft_length) + Real(1))), Real(0));
  }
  return edges;
}

Real mel_weight(double bin, Real start, Real peak, Real end) {
  if (bin < start.lo || bin > end.hi) return 0;
  if (!start.is_point() || !peak.is_point() || !end.is_point()) return {0, 1};
  if (bin == peak.lo) return 1;
  const double foot = bin < peak.lo ? start.lo : end.lo;
  return Real(bin - foot) / Real(peak.lo - foot);
}

void mel_weight_matrix(Signature& s) {
  const DType type = s.output_type("output_datatype");
  assume_scalars(s, {"num_mel_bins", "dft_length", "sample_rate", "lower_edge_hertz", "upper_edge_hertz"});
  const Sym bands = s.integer("num_mel_bins", {1, 16});
  const Sym length = s.integer("dft_length", {1, 128});
  const Sym rate = s.integer("sample_rate", {1000, 48000});
  s.assume("the sizes and the rate are positive", bands > 0 && length > 0 && rate > 0);
  const Dims shape = {(length / 2) + 1, bands};
  s.fits(shape);
  const auto edge = [&](const char* name, double from, double to) {
    const Input hertz = s.input_drawn(name, {}, [&](Random& random, const Shape&) {
      const double share = random.chance(0.3) ? from : random.uniform(from, to);
      return std::vector{std::floor(share * static_cast<double>(*rate))};
    });
    s.require("an edge is one number", hertz.product() == 1);
    return hertz;
  };
  const auto points = static_cast<double>(*length);
  const Input lower = edge("lower_edge_hertz", 0, 0.1);
  const Input upper = edge("upper_edge_hertz", std::floor(points / 2) / points, 0.2);
  const Real from = lower->real(0);
  const Real to = upper->real(0);
  s.assume("the edges rise within the spectrogram",
           from.is_finite() && to.is_finite() && from.lo >= 0 && from.hi < to.lo &&
               to.hi * (points + 1) < static_cast<double>(*shape[0]) * static_cast<double>(*rate));

  Bounds y(DType::float32, shape.values());
  const std::vector<Real> edges = [&] {
    const WorkingIn precision(lower.type == DType::float64 ? DType::float32 : lower.type);
    return mel_edges(*bands, *length, *rate, from, to);
  }();
  const WorkingIn precision(DType::float32);
  for_each_index(y.shape, [&](const Ints& at, int64_t i) {
    y.set(i, mel_weight(static_cast<double>(at[0]), edges[at[1]], edges[at[1] + 1], edges[at[1] + 2]));
  });
  s.result(in_output_type(y, type));
}

}  // namespace

void add_spectral_ops(Declarations& all) {
  all.push_back({"DFT", dft});
  all.push_back({"STFT", stft});
  all.push_back({"HannWindow", hann_window});
  all.push_back({"HammingWindow", hamming_window});
  all.push_back({"BlackmanWindow", blackman_window});
  all.push_back({"MelWeightMatrix", mel_weight_matrix});
}

}  // namespace opsieve
