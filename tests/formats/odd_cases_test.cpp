// Cases that pass validation, but that no generator makes.
#include "formats/export.hpp"
#include "graph/sample_cases.hpp"
#include "graph/validate.hpp"
#include "ops/evaluate.hpp"

namespace opsieve {
namespace {

auto evaluating(Case& content) {
  validate(content);
  return [&content] { expect(content); };
}

auto exporting(const Case& content, ModelFormat format) {
  validate(content);
  return [&content, format] { export_model(content, format); };
}

/// Adds a Loop that carries `x` through the last of the referenced graphs.
OperandId add_loop(Case& content, Graph& graph, OperandId x, int64_t trips) {
  const OperandId count = graph.add(constant(Tensor::from_integers(DType::int64, {}, Ints{trips})));
  const OperandId none = graph.add({.lifetime = Lifetime::omitted});
  const auto last = static_cast<int>(content.referenced.size()) - 1;
  const OperandId body = graph.add({.lifetime = Lifetime::subgraph, .subgraph = last});
  const OperandId y = graph.add({DType::float32});
  graph.operations.push_back({"Loop", {count, none, x}, {y}, {}, {{"body", body}}});
  return y;
}

/// The outermost comes last.
Case nested_loops(const Ints& trips) {
  Case content{.opset = 18};
  for (size_t level = 0; level < trips.size(); ++level) {
    Graph body;
    for (const DType type : {DType::int64, DType::boolean, DType::float32})
      body.add({type, {}, Lifetime::input});
    body.expose(1);
    body.expose(level == 0 ? 2 : add_loop(content, body, 2, trips[level - 1]));
    content.referenced.push_back(body);
  }
  const OperandId x = content.main.add({DType::float32, {}, Lifetime::input});
  content.main.expose(add_loop(content, content.main, x, trips.back()));
  return content;
}

TEST(OddCases, LoopsInsideOneAnotherShareTheLimit) {
  Case endless = nested_loops({1000, 1000, 1000, 1000});
  EXPECT_THAT(evaluating(endless), refuses<Unsupported>("100,000 iterations"));
  Case brief = nested_loops({10, 10});
  EXPECT_NO_THROW(evaluating(brief)());
}

TEST(OddCases, NarrowValuesAreNotDrawnWithoutLimit) {
  for (const Buffer& buffer : {Buffer(Seeded()), Buffer(scalar(DType::uint2, 1))}) {
    Case content;
    content.main.expose(content.main.add({DType::uint2, {int64_t{1} << 32}, Lifetime::input, buffer}));
    EXPECT_THAT(evaluating(content), refuses<Unsupported>("2^28 generated values"));
  }
}

TEST(OddCases, ANodeHasTheOutputsThatItsOperatorNeeds) {
  Case content = chain_case();
  content.main.operations.push_back({"Add", {0, 1}, {}});
  EXPECT_THAT(evaluating(content), refuses("Add breaks the rule \"presence of C\""));
  content.main.operations.back().outputs = {content.main.add({.lifetime = Lifetime::omitted})};
  EXPECT_THAT(evaluating(content), refuses("Add breaks the rule \"presence of C\""));
}

TEST(OddCases, AQuantizedOperandNeedsATypeToBeExported) {
  Case content = chain_case();
  content.main.operands[2] = {.quantization = Quantization{.axis = 3}};
  EXPECT_THAT(exporting(content, ModelFormat::onnx), refuses("operand 2 is quantized"));
  content.main.operands[2].quantization->axis = -9;
  EXPECT_THAT([&] { validate(content); }, refuses("axis -9 is negative"));
}

TEST(OddCases, AnInputThatNothingReadsMayBeStretched) {
  Case content{.opset = 18};
  content.main.add({DType::float32, {3}, Lifetime::input});
  content.main.add({DType::float32, {4}, Lifetime::input, {}, {"stretched:4000"}});
  content.main.expose(content.main.add({}));
  content.main.operations = {{"Abs", {0}, {2}}};
  expect(content);
  EXPECT_NO_THROW(exporting(content, ModelFormat::calls)());
}

TEST(OddCases, ABodyThatNeverRunsMayLackOutputs) {
  Case branch = branch_case();
  branch.referenced[1].outputs.clear();
  expect(branch);
  EXPECT_THAT(exporting(branch, ModelFormat::tflite), refuses<Unsupported>("wrong number of outputs"));
  Case loop = nested_loops({0});
  loop.referenced[0].outputs.pop_back();
  expect(loop);
  EXPECT_THAT(exporting(loop, ModelFormat::tflite), refuses<Unsupported>("wrong number of outputs"));
}

}  // namespace
}  // namespace opsieve
