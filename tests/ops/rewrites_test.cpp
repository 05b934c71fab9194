#include <gtest/gtest.h>

#include "ops/evaluate.hpp"

namespace opsieve {
namespace {

Operand leaf(Lifetime lifetime, const Tensor& tensor) {
  return {tensor.type, tensor.shape, lifetime, literal(tensor)};
}

Tensor floats(const Shape& shape, const std::vector<double>& values) {
  return Tensor::from_reals(DType::float32, shape, values);
}

/// The first element of second(first(p, q), other), or with `swapped` of second(other, first(p, q)).
Real through(const char* first, const Operand& p, const Operand& q, const char* second, const Tensor& other,
             bool swapped = false) {
  Case content{.opset = 21};
  Graph& graph = content.main;
  graph.add(p);
  graph.add(q);
  graph.add(leaf(Lifetime::input, other));
  graph.add({});
  graph.expose(graph.add({}));
  graph.operations = {{first, {0, 1}, {3}}, {second, {swapped ? 2 : 3, swapped ? 3 : 2}, {4}}};
  return expect(content).outputs[0][0].real(0);
}

Real scaled_product(double x, double factor, double w, Lifetime lifetime = Lifetime::constant) {
  return through("Mul", leaf(Lifetime::input, floats({1}, {x})), leaf(lifetime, floats({}, {factor})),
                 "MatMul", floats({1}, {w}));
}

TEST(Rewrites, AConstantFactorMayMoveBehindAProduct) {
  EXPECT_TRUE(scaled_product(2, 0.25, 3e38).contains(kInf));
  EXPECT_TRUE(scaled_product(1e-30, 1e20, 1e-20).contains(0));
  EXPECT_FALSE(scaled_product(2, 0.25, 3e38, Lifetime::input).contains(kInf));
  const Real ordinary = scaled_product(2, 0.25, 3);
  EXPECT_TRUE(ordinary.contains(1.5));
  EXPECT_LT(ordinary.hi - ordinary.lo, 1e-5);
}

TEST(Rewrites, AreFoundForACopyOfTheOperationToo) {
  Case content{.opset = 21};
  Graph& graph = content.main;
  graph.add(leaf(Lifetime::input, floats({1}, {2})));
  graph.add(leaf(Lifetime::constant, floats({}, {0.25})));
  graph.add(leaf(Lifetime::constant, floats({1}, {3e38})));
  graph.add({});
  graph.expose(graph.add({}));
  graph.operations = {{"Mul", {0, 1}, {3}}, {"MatMul", {3, 2}, {4}}};
  const std::vector<Bounds> values = evaluate_operands(content, content.inputs(0));
  const Operation copy = graph.operations[1];
  const auto value_of = [&](OperandId id) -> const Bounds& { return values[id]; };
  EXPECT_TRUE(evaluate_operation(content, graph, copy, value_of)[0].real(0).contains(kInf));
}

TEST(Rewrites, ATinyFactorMayUnderflowTheWeights) {
  const auto scaled = [](double factor) {
    return through("Conv", leaf(Lifetime::input, floats({1, 1, 2}, {1, 3})),
                   leaf(Lifetime::constant, floats({1, 1, 2}, {1, 1.375})), "Mul", floats({}, {factor}));
  };
  EXPECT_TRUE(scaled(0x1p-149).contains(4 * 0x1p-149));
  EXPECT_FALSE(scaled(0x1p-40).contains(4 * 0x1p-40));
  EXPECT_FALSE(scaled(0).contains(1));
}

TEST(Rewrites, AFoldedFactorMayOverflowProductsThatCancel) {
  const auto scaled = [](double x) {
    return through("Conv", leaf(Lifetime::input, floats({1, 1, 2}, {x, x})),
                   leaf(Lifetime::constant, floats({1, 1, 2}, {0.7, -0.71})), "Mul", floats({}, {6}));
  };
  EXPECT_TRUE(scaled(1e38).nan);
  EXPECT_FALSE(scaled(1e36).nan);
}

TEST(Rewrites, AFoldedFactorMayUnderflowEachProduct) {
  // Each of the eight scaled products is 0.6 of a subnormal step, and rounds to a whole one.
  const Real y =
      through("Conv", leaf(Lifetime::input, floats({1, 1, 8}, std::vector(8, 0x1p-100))),
              leaf(Lifetime::constant, floats({1, 1, 8}, std::vector(8, 0.6))), "Mul", floats({}, {0x1p-49}));
  EXPECT_TRUE(y.contains(8 * 0x1p-149));
  EXPECT_FALSE(y.contains(16 * 0x1p-149));
}

TEST(Rewrites, AZeroPointMayBeSubtractedAfterAProduct) {
  const Real y =
      through("DequantizeLinear", leaf(Lifetime::constant, Tensor::from_integers(DType::int8, {1}, Ints{1})),
              leaf(Lifetime::constant, floats({}, {3})), "MatMul", floats({1}, {3}), true);
  EXPECT_TRUE(y.contains(9 - 1.3e-4));
  EXPECT_FALSE(y.contains(9.002));
}

TEST(Rewrites, PaddingMayMergeIntoAConvolution) {
  const Real y =
      through("Pad", leaf(Lifetime::input, floats({1, 1, 1}, {1})),
              leaf(Lifetime::constant, Tensor::from_integers(DType::int64, {6}, Ints{0, 0, 1, 0, 0, 0})),
              "Conv", floats({1, 1, 1}, {kInf}));
  EXPECT_TRUE(y.nan && y.contains(0));
  EXPECT_FALSE(y.contains(1));
}

}  // namespace
}  // namespace opsieve
