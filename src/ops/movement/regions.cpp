// Operators that cut, join, repeat, pad or mask whole regions of a tensor.
#include <algorithm>

#include "bounds/elementwise.hpp"
#include "ops/movement/common.hpp"

namespace opsieve::movement {
namespace {

void concat_op(Signature& s) {
  const int count = s.input_count({1, one_in(s, 8) ? 9 : 3});
  std::vector<Input> inputs = {s.input(0, rank_from(1))};
  const Dims first = inputs[0];
  const int axis = s.axis("axis", first.rank());
  Sym length = first[axis];
  for (int i = 1; i < count; ++i) {
    const Input& part = inputs.emplace_back(s.input(i, rank_is(first.rank())));
    s.require("the other axes match", same(part.with(axis, 0), first.with(axis, 0)));
    length = length + part[axis];
  }
  s.fits(first.with(axis, length));
  std::vector<const Bounds*> parts;
  for (const Input& input : inputs) parts.push_back(&*input);
  s.result(concat(parts, axis));
}

Dims listed_lengths(Signature& s, Sym size, int count) {
  const auto cut = [&](Random& random, const Shape&) {
    std::vector<double> lengths(count);
    for (int64_t i = *size; i > 0; --i) ++lengths[random.below(count)];
    return lengths;
  };
  const Dims lengths =
      s.has("split") ? s.sizes("split", {count, count}) : s.input_drawn("split", {count}, cut)->integers();
  s.require("there is a length for each output", lengths.rank() == count);
  s.require("lengths are not negative", all_at_least(lengths, 0));
  s.require("lengths add up to the axis", lengths.sum() == size);
  return lengths;
}

Dims split_lengths(Signature& s, Sym size, int count) {
  if (s.opset() < 18) {
    if (s.has("split")) return listed_lengths(s, size, count);
    s.require("the axis splits evenly", size % count == 0);
  } else {
    if (!s.has("num_outputs")) return listed_lengths(s, size, count);
    s.require("split and num_outputs are not both given", s.given_rank("split") < 0);
    s.require("num_outputs counts the outputs", s.integer("num_outputs", {count, count}) == count);
  }
  const Sym chunk = ceil_div(size, count);
  const Sym last = size - (chunk * (count - 1));
  s.assume("something is left for the last chunk", last > 0 || size == 0);
  return Dims::repeat(count, chunk).with(-1, last);
}

void split(Signature& s) {
  const Input x = s.input("input", rank_from(1));
  const int axis = s.axis("axis", x.rank());
  const int count = s.output_count({1, one_in(s, 4) ? 6 : 3});
  const Ints lengths = split_lengths(s, x[axis], count).values();
  int64_t begin = 0;
  for (int i = 0; i < count; begin += lengths[i++]) s.result(slice(*x, axis, begin, begin + lengths[i]), i);
}

/// A start or an end. `high` says which end of the axis it should lie towards, so that few slices are empty.
int64_t draw_slice_limit(Random& random, int64_t size, bool high, int64_t largest) {
  if (random.chance(0.06)) high = !high;
  if (random.chance(0.2)) return high ? largest : -largest - random.between(0, 1);
  if (random.chance(0.15)) return high ? size + random.between(0, 2) : -size - random.between(0, 2);
  const int64_t index = high ? random.between(std::min((size / 2) + 1, size), size)
                             : random.between(0, std::max<int64_t>(size - 1, 0) / 2);
  return index < size ? from_either_end(random, index, size) : index;
}

void slice_op(Signature& s) {
  const Input x = s.input("data", rank_from(1));
  const bool narrow = one_in(s, 4);
  const int64_t largest = narrow ? INT32_MAX : INT64_MAX;
  for (const char* list : {"starts", "ends", "axes", "steps"}) {
    s.prefer_types(list, {narrow ? DType::int32 : DType::int64});
  }
  const bool has_axes = s.has("axes");
  Ints axes = has_axes ? s.axes("axes", x.rank(), {1, x.rank()}) : first_naturals(x.rank());
  Ints steps(axes.size(), 1);
  const auto per_axis = [&](const char* name, FunctionRef<int64_t(Random&, size_t)> draw) {
    return s.integers_drawn(name, [&](Random& random) {
      s.require("the lists have one length", steps.size() == axes.size());  // a mutant may keep its steps
      Ints list(axes.size());
      for (size_t i = 0; i < list.size(); ++i) list[i] = draw(random, i);
      return list;
    });
  };
  const bool has_steps = s.has("steps");
  if (has_steps) {
    steps = per_axis("steps", [&](Random& random, size_t) {
      return random.chance(0.03) ? random.pick({largest, -largest, -largest - 1})
                                 : random.pick<int64_t>({1, 1, 1, 2, 2, 3, 7, -1, -1, -2, -3});
    });
  }
  const Ints starts = per_axis("starts", [&](Random& random, size_t i) {
    return draw_slice_limit(random, *x[axes[i]], steps[i] < 0, largest);
  });
  const Ints ends = per_axis("ends", [&](Random& random, size_t i) {
    return draw_slice_limit(random, *x[axes[i]], steps[i] > 0, largest);
  });
  // Like ONNX's shape inference, read short lists as applying to the first axes.
  if (!has_axes && starts.size() < axes.size()) axes.resize(starts.size());
  if (!has_steps) steps.resize(axes.size());
  s.require("the lists have one length",
            starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size());

  Shape shape = x.values();
  Ints strides = strides_of(shape);
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    s.require("steps are not zero", steps[i] != 0);
    const int64_t size = shape[axes[i]];
    if (size == 0) continue;
    const int64_t back = steps[i] < 0 ? 1 : 0;
    const int64_t start = std::clamp<int64_t>(starts[i] + (starts[i] < 0 ? size : 0), 0, size - back);
    const int64_t end = std::clamp(ends[i] + (ends[i] < 0 ? size : 0), -back, size - back);
    const int64_t step = std::clamp(steps[i], -size, size);
    shape[axes[i]] = std::max<int64_t>(*ceil_div(back == 1 ? start - end : end - start, std::abs(step)), 0);
    offset += start * strides[axes[i]];
    strides[axes[i]] *= step;
  }
  s.result(strided(*x, shape, strides, offset));
}

enum class PadMode : uint8_t { constant, edge, reflect, wrap };

/// The index that padding reads for `i`, which may lie outside an axis of `size`; negative for the constant.
int64_t padded_index(int64_t i, int64_t size, PadMode mode) {
  if (i >= 0 && i < size) return i;
  if (mode == PadMode::constant) return -1;
  if (mode == PadMode::edge || size == 1) return i < 0 ? 0 : size - 1;
  const int64_t period = mode == PadMode::wrap ? size : 2 * (size - 1);
  const int64_t phase = ((i % period) + period) % period;
  return phase < size ? phase : period - phase;
}

PadMode pad_mode(Signature& s) {
  const std::string_view mode = s.opset() < 19 ? s.word("mode", {"constant", "edge", "reflect"})
                                               : s.word("mode", {"constant", "edge", "reflect", "wrap"});
  if (mode == "constant") return PadMode::constant;
  if (mode == "edge") return PadMode::edge;
  return mode == "reflect" ? PadMode::reflect : PadMode::wrap;
}

void pad(Signature& s) {
  const Input x = s.input("data");
  const PadMode mode = pad_mode(s);
  s.prefer_types("axes", {DType::int64});  // the schema allows int32, but ONNX's shape inference refuses it
  const Ints axes = axes_or_all(s, x.rank());
  const int64_t count = std::ssize(axes);
  const Dims pads = s.integers("pads", {2 * count, 2 * count}, {one_in(s, 4) ? -2 : 0, one_in(s, 4) ? 9 : 2});
  s.require("there are two pads for each axis", pads.rank() == 2 * count);
  const bool spatial_only = one_in(s, 2) && x.rank() > 2;
  Dims y = x;
  Dims before = Dims::repeat(x.rank(), 0);
  Dims kept = x;
  for (int64_t i = 0; i < count; ++i) {
    const Sym size = x[axes[i]], first = pads[i], last = pads[count + i];
    y = y.with(axes[i], size + first + last);
    before = before.with(axes[i], first);
    kept = kept.with(axes[i], size + min(first, 0) + min(last, 0));
    s.require("the padded size is not negative", y[axes[i]] >= 0);
    s.assume("no more is removed than there is", kept[axes[i]] >= 0);
    if (mode != PadMode::constant) {
      s.assume("something is left to pad with", kept[axes[i]] > 0 || max(first, last) <= 0);
    }
    if (spatial_only && axes[i] < 2) s.prefer(first == 0 && last == 0);
  }
  s.fits(y);
  std::optional<Input> value;
  if (s.has("constant_value")) value = scalar_input(s, "constant_value", Values::weights());

  const Bounds* fill = value && mode == PadMode::constant ? &**value : nullptr;
  // The default is 0, which this type cannot hold.
  std::optional<Bounds> any_value;
  if (fill == nullptr && x.type == DType::float8e8m0)
    fill = &any_value.emplace(Bounds::filled(x.type, {}, Real::any()));
  const Ints shift = before.values(), left = kept.values();
  const Shape& from = x->shape;
  const auto padded_first = [&](int axis, int64_t i) {
    return padded_index(i - shift[axis], from[axis], mode);
  };
  const auto cropped_first = [&](int axis, int64_t i) {
    return padded_index(i - std::max<int64_t>(shift[axis], 0), left[axis], mode) -
           std::min<int64_t>(shift[axis], 0);
  };
  Bounds result = remap(*x, y.values(), padded_first, fill);
  // ONNX does not say whether removed elements can still be mirrored or wrapped round.
  if ((mode == PadMode::reflect || mode == PadMode::wrap) && left != from) {
    result = hull(result, remap(*x, y.values(), cropped_first));
  }
  s.result(std::move(result));
}

void center_crop_pad(Signature& s) {
  const Input x = s.input("input_data", rank_from(1));
  const Ints axes = axes_or_all(s, x.rank());
  const Dims sizes = s.sizes("shape", {std::ssize(axes), std::ssize(axes)});
  s.require("there is a size for each axis", sizes.rank() == std::ssize(axes));
  s.require("sizes are not negative", all_at_least(sizes, 0));
  Dims y = x, padded = x;
  for (int i = 0; i < sizes.rank(); ++i) {
    y = y.with(axes[i], sizes[i]);
    padded = padded.with(axes[i], max(x[axes[i]], sizes[i]));
  }
  s.fits(y);
  s.fits(padded, 16);  // the function body pads every axis before it crops any
  const Shape from = x.values(), to = y.values();
  s.result(remap(*x, to, [&](int axis, int64_t i) {
    return padded_index(i + ((from[axis] - to[axis]) / 2), from[axis], PadMode::constant);
  }));
}

void expand(Signature& s) {
  const Input x = s.input("input");
  const Dims shape = s.sizes("shape", {0, std::min(x.rank() + 2, kMaxRank)});
  s.require("sizes are not negative", all_at_least(shape, 0));
  s.require("shapes broadcast", broadcastable(x, shape));
  const Dims y = broadcast(x, shape);
  s.fits(y);
  s.result(broadcast_to(*x, y.values()));
}

void tile(Signature& s) {
  const Input x = s.input("input");
  const Dims repeats = s.integers("repeats", {x.rank(), x.rank()}, {one_in(s, 10) ? 0 : 1, 4});
  s.require("there is a count for each axis", repeats.rank() == x.rank());
  s.require("counts are not negative", all_at_least(repeats, 0));
  Dims y;
  for (int axis = 0; axis < x.rank(); ++axis) y.push_back(x[axis] * repeats[axis]);
  s.fits(y);
  const Shape from = x.values();
  s.result(remap(*x, y.values(), [&](int axis, int64_t i) { return i % from[axis]; }));
}

void reverse_sequence(Signature& s) {
  const Input x = s.input("input", rank_from(2));
  const Sym batch_axis = s.integer("batch_axis", {0, 1}), time_axis = s.integer("time_axis", {0, 1});
  s.require("the axes are 0 and 1", min(batch_axis, time_axis) == 0 && max(batch_axis, time_axis) == 1);
  const int64_t batch = *batch_axis, time = *time_axis;
  Values drawn_lengths = Values::natural_indices(x[time] + 1);
  if (!one_in(s, 4) && *x[time] > 0) drawn_lengths.lo = 1;
  const Ints lengths = s.input_shaped("sequence_lens", {x[batch]}, drawn_lengths)->integers();
  const int64_t steps = *x[time];
  s.require("lengths fit the time axis",
            std::ranges::all_of(lengths, [&](int64_t n) { return n >= 0 && n <= steps; }));
  const int64_t stride = strides_of(x->shape)[time];
  Ints positions(x->size());
  for_each_index(x->shape, [&](const Ints& index, int64_t at) {
    const int64_t length = lengths[index[batch]];
    positions[at] = index[time] < length ? at + ((length - 1 - (2 * index[time])) * stride) : at;
  });
  s.result(take(*x, x->shape, positions));
}

void trilu(Signature& s) {
  const Input x = s.input("input", rank_from(2));
  const bool upper = s.flag("upper");
  const int64_t reach = one_in(s, 4) ? 40 : 3;
  const int64_t extreme = one_in(s, 2) ? INT64_MAX : -INT64_MAX;
  const Range diagonals = one_in(s, 30) ? Range{extreme, extreme} : Range{-reach, reach};
  s.assume("k is a scalar", s.given_rank("k") <= 0);
  const int64_t k = s.has("k") ? *s.integer("k", diagonals) : 0;
  Ints positions(x->size());
  for_each_index(x->shape, [&](const Ints& index, int64_t at) {
    const int64_t diagonal = index.back() - index[index.size() - 2];
    positions[at] = (upper ? diagonal >= k : diagonal <= k) ? at : -1;
  });
  s.result(take(*x, x->shape, positions));
}

}  // namespace

void add_regions(Declarations& all) {
  all.push_back({"Concat", concat_op});
  all.push_back({"Split", split, Quantized::like_input});
  all.push_back({"Slice", slice_op, Quantized::like_input});
  all.push_back({"Pad", pad, Quantized::like_input});
  all.push_back({"CenterCropPad", center_crop_pad, Quantized::like_input});
  all.push_back({"Expand", expand, Quantized::like_input});
  all.push_back({"Tile", tile, Quantized::like_input});
  all.push_back({"ReverseSequence", reverse_sequence, Quantized::like_input});
  all.push_back({"Trilu", trilu, Quantized::like_input});
}

}  // namespace opsieve::movement
