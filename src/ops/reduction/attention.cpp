#include <algorithm>

#include "bounds/elementwise.hpp"
#include "bounds/functions.hpp"
#include "bounds/movement.hpp"
#include "bounds/sums.hpp"
#include "ops/reduction/family.hpp"
#include "ops/reduction/heads.hpp"

namespace opsieve {
namespace {

/// Most generated masks have an entry for each query and key.
Input declare_mask(Signature& s, const Dims& scores, DType type) {
  if (s.given_rank("attn_mask") >= 0) return s.input("attn_mask", {0, 4});
  s.prefer_types("attn_mask", {s.choose({0, 1}, 0) == 0 ? DType::boolean : type});
  if (s.choose({0, 4}, 0) == 0) return s.input("attn_mask", {0, 4});
  Dims shape = scores;
  for (const int axis : {0, 1}) {
    if (s.choose({0, 1}, 0) == 0) shape = shape.with(axis, 1);
  }
  return s.input_shaped("attn_mask", shape.slice(s.choose({0, 2}, 0)));
}

/// Which keys a query may see, and what is added to their scores.
class Masks {
 public:
  /// `scores` is [batch, heads, queries, keys].
  Masks(Signature& s, const Dims& scores, Sym past, DType type, bool cached)
      : past_(past), causal_(s.flag("is_causal")) {
    const Sym keys = scores[3];
    // Opset 23 allows one kind of mask at a time, though its own tests give both.
    if (has_if_useful(s, "attn_mask", !causal_ || s.opset() >= 24)) {
      mask_ = declare_mask(s, scores, type);
      s.assume("the mask is boolean or of the type of Q",
               mask_->type == DType::boolean || mask_->type == type);
      const Dims full = join(Dims::repeat(4 - mask_->rank(), 1), *mask_);
      s.require("the mask broadcasts to the scores",
                broadcastable_to(full.slice(0, 3), scores.slice(0, 3)) &&
                    (full[3] == keys || full[3] == 1 || (s.opset() >= 24 && full[3] < keys)));
      s.assume("the mask is either broadcast or padded",
               s.opset() < 24 || mask_->rank() == 0 || full[3] != 1 || keys <= 1);

      covered_ = s.opset() >= 24 && mask_->rank() > 0 ? full[3] : keys;
    } else {
      covered_ = keys;
    }
    if (has_if_useful(s, "nonpad_kv_seqlen", !cached)) {
      s.assume("the cache is kept either inside or outside", !cached);
      const Input lengths =
          s.input_drawn("nonpad_kv_seqlen", {scores[0]}, [&](Random& random, const Shape& shape) {
            std::vector<double> drawn(shape[0]);
            for (double& length : drawn)
              length = static_cast<double>(random.between(std::min<int64_t>(1, *covered_), *covered_));
            return drawn;
          });
      s.require("each sample has a number of keys", same(lengths, {scores[0]}));
      lengths_ = lengths->integers();
      s.require(
          "the numbers of keys are within the cache",
          std::ranges::all_of(lengths_, [&](int64_t length) { return length >= 0 && length <= *keys; }));
      s.assume("the mask covers every key that counts",
               std::ranges::all_of(lengths_, [&](int64_t length) { return length <= *covered_; }));
    }
  }

  bool any() const { return causal_ || mask_ || !lengths_.empty(); }

  /// `hide` says what becomes of the score of a key that is masked out.
  Bounds apply(Bounds scores, Real (*hide)(Real)) const {
    if (!any()) return scores;
    const Bounds* mask = mask_ ? &**mask_ : nullptr;
    const int64_t past = *past_;
    const int64_t covered = *covered_;
    Shape reach = scores.shape;
    reach[3] = covered;
    const Ints strides = mask != nullptr ? broadcast_strides(mask->shape, reach) : Ints(4);
    scores.terms = 0;
    for_each_index(scores.shape, [&](const Ints& at, int64_t i) {
      const Real score = scores.real(i);
      const auto hidden = [&](int64_t diagonal) {
        return at[3] >= covered || (causal_ && at[3] > diagonal + at[2]) ||
               (!lengths_.empty() && at[3] >= lengths_[at[0]]);
      };
      Real shown = score;
      if (mask != nullptr && at[3] < covered) {
        const int64_t m =
            (at[0] * strides[0]) + (at[1] * strides[1]) + (at[2] * strides[2]) + (at[3] * strides[3]);
        shown = is_float(mask->type) ? score + mask->real(m) : select(mask->integer(m), score, hide(score));
      }
      // ONNX 1.23 corrects opset 24 in place: the diagonal of an outside cache ends at its last valid key.
      const bool as_released = hidden(past);
      const bool as_corrected = lengths_.empty() ? as_released : hidden(lengths_[at[0]] - scores.shape[2]);
      if (as_released != as_corrected) {
        scores.set(i, hull(shown, hide(shown)));
      } else {
        scores.set(i, as_released ? hide(shown) : shown);
      }
    });
    return scores;
  }

 private:
  Sym past_;
  Sym covered_;  ///< keys that the mask reaches
  bool causal_;
  std::optional<Input> mask_;
  Ints lengths_;
};

/// A kernel may add minus infinity to the score, or never look at it.
Real hidden_from_softmax(Real score) { return {-kInf, -kInf, score.nan || score.hi == kInf}; }

/// ONNX does not name the value that stands for a hidden score, and the lowest finite one serves as well.
Real hidden_in_output(Real score) {
  if (!score.is_finite()) return Real::any();
  return {-kInf, (max(score, Real(0)) - Real(working().max)).hi};
}

double largest_magnitude(const Bounds& x) {
  double largest = 0;
  for (int64_t i = 0; i < x.size(); ++i) largest = std::max(largest, x.real(i).magnitude());
  return largest;
}

/// ONNX scales both operands by a root that it takes in float32. Most kernels scale the product instead,
/// which differs by more than rounding only where that overflows.
Bounds scaled_scores(const Bounds& queries, const Bounds& keys, std::optional<float> scale) {
  const int64_t size = queries.shape[3];
  const Real root = [&] {
    const WorkingIn inner(DType::float32);
    return sqrt(scale ? Real(*scale) : inverse_root(size));
  }();
  const Real factor = approximate(root, 0.5);
  Bounds scores = grouped_matmul(queries * factor, keys * factor);
  const double reach = largest_magnitude(queries) * largest_magnitude(keys) * static_cast<double>(size);
  if (2 * reach < working().max) return scores;
  return hull(scores, grouped_matmul(queries, keys) * square(factor));
}

Bounds attention_weights(const Bounds& scores, std::optional<DType> precision, bool masked) {
  Bounds weights = softmax(scores, 3);
  if (precision && *precision != scores.type) {
    const auto in_that_precision = [&] {
      const WorkingIn inner(*precision);
      return softmax(all_rounded(scores), 3);
    };
    weights = hull(weights, all_rounded(in_that_precision()));
  }
  // A query may be left with no key, and ONNX does not say what it then attends to. A kernel cannot tell
  // a hidden key from one whose score is minus infinity.
  const bool may_hide = masked || std::ranges::contains(scores.lo, -kInf);
  for (int64_t i = 0; may_hide && !weights.nan.empty() && i < weights.size(); ++i) {
    if (weights.nan[i] != 0) weights.set_any(i);
  }
  return weights;
}

/// A kernel that takes the keys in blocks sums the values with weights of up to 1 each, in float32 or
/// wider, and divides last. That sum may overflow where the result does not.
Bounds weighted_values(const Bounds& weights, const Bounds& values) {
  Bounds y = grouped_matmul(weights, values);
  y.terms = 0;
  const double reach = largest_magnitude(values) * static_cast<double>(values.shape[2]);
  if (2 * reach < working().max || values.type == DType::float16) return y;
  const Bounds undivided =
      grouped_matmul(map(weights, [](Real) { return Real(0, 1); }),
                     map(values, [](Real value) { return value.is_finite() ? value : Real(0); }));
  for (int64_t i = 0; i < y.size(); ++i) {
    const Real sum = undivided.real(i);
    if (sum.is_finite()) continue;
    y.set(i, y.real(i) + Real(sum.lo == -kInf ? -kInf : 0, sum.hi == kInf ? kInf : 0, sum.nan));
  }
  return y;
}

/// Whether the node keeps a cache. The text wants its past and present keys and values all, or none.
bool declare_cache(Signature& s) {
  const bool cached = s.wants(1);
  const bool has_values = allows(s, cached) && s.wants(2);
  const bool has_past = allows(s, false) ? s.has("past_key") : cached;
  s.assume("past and present come together", has_values == cached && has_past == cached);
  return cached;
}

void attention(Signature& s) {
  const Input q = s.input("Q", {3, 4});
  s.prefer_types("V", {q.type});
  const Input k = s.input("K", rank_is(q.rank()));
  const Input v = s.input("V", rank_is(q.rank()));
  s.assume("V has the type of Q", v.type == q.type);
  const bool packed = q.rank() == 3;
  const auto heads = [&](const char* name, const Input& x) {
    if (packed) return s.integer(name, {1, 8});
    if (has_if_useful(s, name, false)) s.assume("the heads are as stated", s.integer(name, {1, 8}) == x[1]);
    return x[1];
  };
  const Sym q_heads = heads("q_num_heads", q);
  const Sym kv_heads = heads("kv_num_heads", k);
  const Dims qs = head_shape(s, q, q_heads);
  const Dims ks = head_shape(s, k, kv_heads);
  const Dims vs = head_shape(s, v, kv_heads);
  s.assume("there are heads, and they have a size", q_heads > 0 && kv_heads > 0 && qs[3] > 0);
  s.require("query heads are a multiple of key heads", q_heads % kv_heads == 0);
  s.require("K matches Q", ks[0] == qs[0] && ks[3] == qs[3]);
  s.require("V matches K", same(vs.slice(0, 3), ks.slice(0, 3)));

  const bool cached = declare_cache(s);
  std::optional<Input> past_key;
  std::optional<Input> past_value;
  Sym past = 0;
  if (cached) {
    past_key = s.input("past_key", rank_is(4));
    past = (*past_key)[2];
    s.require("past_key matches K", same(*past_key, ks.with(2, past)));
    past_value = s.input_shaped("past_value", vs.with(2, past));
  } else {
    s.require("past_value comes with past_key", !has_if_useful(s, "past_value", false));
  }
  const Dims score_shape = qs.with(3, past + ks[2]);
  s.assume("there is a key", score_shape[3] > 0);
  s.prefer(vs[3] > 0 || Condition(!packed));  // ONNX's inference loses the sequence's length otherwise
  s.fits(score_shape);
  s.fits(qs.with(3, vs[3]));
  s.fits(ks.with(2, score_shape[3]));
  s.fits(vs.with(2, score_shape[3]));

  const std::optional<float> scale = s.has("scale") ? std::optional(s.real("scale", 0.01, 2)) : std::nullopt;
  const float softcap = s.real_among("softcap", {0, 0, 0, 0, 0.5, 2, 30});
  s.assume("scale is positive and softcap is not negative", scale.value_or(1) > 0 && softcap >= 0);
  const int64_t mode = s.choice("qk_matmul_output_mode", {0, 1, 2, 3});
  const std::optional<DType> precision = s.has("softmax_precision")
                                             ? dtype_from_onnx(s.choice("softmax_precision", {1, 10, 11, 16}))
                                             : std::nullopt;
  const Masks masks(s, score_shape, past, q.type, cached);

  const auto present = [&](const std::optional<Input>& before, const Input& x) {
    const Bounds fresh = split_heads(*x, *kv_heads);
    return before ? concat({&**before, &fresh}, 2) : fresh;
  };
  Bounds keys = present(past_key, k);
  Bounds values = present(past_value, v);
  const Bounds raw = scaled_scores(split_heads(*q, *q_heads), transpose(keys, {0, 1, 3, 2}), scale);
  const Real cap = rounded(softcap);
  const Bounds capped = softcap == 0 ? raw : map(raw, [&](Real score) { return cap * tanh(score / cap); });
  const Bounds weights = attention_weights(masks.apply(capped, hidden_from_softmax), precision, masks.any());

  Bounds y = weighted_values(weights, values);
  // A hidden value that is not finite may or may not be multiplied by its weight of zero.
  for (int64_t i = 0; masks.any() && i < y.size(); ++i) {
    if (!y.real(i).is_finite()) y.set_any(i);
  }
  s.result(merge_heads(std::move(y), q.rank()));
  if (cached) {
    s.result(std::move(keys), 1);
    s.result(std::move(values), 2);
  }
  if (s.wants(3))
    s.result(mode == 0   ? raw
             : mode == 1 ? capped
             : mode == 2 ? masks.apply(capped, hidden_in_output)
                         : weights,
             3);
}

}  // namespace

void add_attention_ops(Declarations& all) { all.push_back({"Attention", attention}); }

}  // namespace opsieve
