#include <cfloat>
#include <cmath>
#include <functional>

#include "base/random.hpp"
#include "graph/describe.hpp"
#include "graph/edit.hpp"
#include "graph/sample_cases.hpp"
#include "graph/store.hpp"
#include "graph/validate.hpp"

namespace opsieve {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void expect_refused(Case content, const std::string& cause, const std::function<void(Case&)>& damage) {
  validate(content);
  damage(content);
  EXPECT_THAT([&] { validate(content); }, refuses(cause));
}

TEST(Validate, NamesTheCause) {
  const Case chain = chain_case();
  expect_refused(chain, "operation 1 (LeakyRelu): operand index 9",
                 [](Case& c) { c.main.operations[1].inputs = {9}; });
  expect_refused(chain, "index -1", [](Case& c) { c.main.outputs = {-1}; });
  expect_refused(chain, "cycle", [](Case& c) { c.main.operations[0].inputs[1] = 3; });
  expect_refused(chain, "two producers", [](Case& c) { c.main.operations[1].outputs = {2}; });
  expect_refused(chain, "writes operand 1", [](Case& c) { c.main.operations[1].outputs = {1}; });
  expect_refused(chain, "overflows", [](Case& c) { c.main.operands[0].shape = {1L << 40, 1L << 40}; });
  expect_refused(chain, "rank 9", [](Case& c) { c.main.operands[2].shape = Shape(9, 1); });
  expect_refused(chain, "holds 12 bytes", [](Case& c) { c.main.operands[1].shape = {4}; });
  expect_refused(chain, "needs values", [](Case& c) { c.main.operands[1].buffer = {}; });
  expect_refused(chain, "inputs: operand 0 is missing", [](Case& c) { c.main.inputs.clear(); });
  expect_refused(chain, "rerun 0: 0 feeds", [](Case& c) { c.reruns[0].clear(); });
  expect_refused(chain, "does not match", [](Case& c) { c.reruns[0][0].shape = {7, 4}; });
  expect_refused(chain, "opset 12", [](Case& c) { c.opset = 12; });
}

TEST(Validate, ChecksQuantization) {
  Case content = chain_case();
  content.main.operands[2] = {
      .type = DType::int8, .shape = {7, 3}, .quantization = {{{1, 2, 3}, {0, 0, 0}, 1}}};
  const auto of = [](Case& c) -> Quantization& { return *c.main.operands[2].quantization; };
  expect_refused(content, "needs 7", [&](Case& c) { of(c).axis = 0; });
  expect_refused(content, "needs 14", [&](Case& c) { of(c).block_size = 2; });
  expect_refused(content, "outside rank", [&](Case& c) { of(c).axis = 2; });
  expect_refused(content, "not positive", [&](Case& c) { of(c).scales[1] = 0; });
  expect_refused(content, "128 does not fit int8", [&](Case& c) { of(c).zero_points[1] = 128; });
}

/// `depth` graphs, each of which refers to the next `fan` times.
Case nested_case(int depth, int fan) {
  Case content{.referenced = std::vector<Graph>(depth)};
  for (int level = 0; level < depth; ++level) {
    Graph& graph = level == 0 ? content.main : content.referenced[level - 1];
    graph.add({.lifetime = Lifetime::subgraph, .subgraph = level});
    graph.operations.assign(fan, {.op = "Loop", .bodies = {{"body", 0}}});
  }
  return content;
}

TEST(Validate, BoundsSubgraphs) {
  expect_refused(branch_case(), "subgraph index 2", [](Case& c) { c.main.operands[3].subgraph = 2; });
  expect_refused(branch_case(), "captures 2 values", [](Case& c) { c.main.operands[3].subgraph = 1; });
  expect_refused(nested_case(3, 1), "contains itself",
                 [](Case& c) { c.referenced[1].operands[0].subgraph = 0; });
  expect_refused(nested_case(kMaxNesting, 1), "nested", [](Case& c) { c = nested_case(kMaxNesting + 1, 1); });
  EXPECT_THAT([] { validate(nested_case(kMaxNesting, 50)); }, refuses("over the limit"));
}

TEST(Edit, PruneDropsWhatNoOutputNeeds) {
  Case content = chain_case();
  Graph& graph = content.main;
  const OperandId late = graph.add({DType::int8, {1}, Lifetime::input, scalar(DType::int8, 1)});
  graph.inputs = {late, 0};
  content.reruns[0].insert(content.reruns[0].begin(), {{1}, scalar(DType::int8, 2)});
  graph.operations.insert(graph.operations.begin(), {"Abs", {late}, {graph.add({DType::int8, {1}})}});
  validate(content);
  prune(content);
  EXPECT_EQ(content, chain_case());
}

TEST(Edit, PruneDropsIdleCapturesAndSubgraphs) {
  Case content = branch_case();
  content.main.operations[0].bodies.pop_back();
  std::swap(content.referenced[0], content.referenced[1]);
  std::swap(content.main.operands[3].subgraph, content.main.operands[4].subgraph);
  prune(content);
  validate(content);
  EXPECT_EQ(describe(content), R"(x0: bool[] = input 1
x1: float32[2] = input {1, 2}
t3: float32[2] = If(x0)
  then_branch:
    g1_t1: float32 = Neg(x1)
    return g1_t1
return t3
)");
  EXPECT_EQ(content.referenced.size(), 1);
}

TEST(Edit, FindsProducersAndConsumers) {
  EXPECT_THAT(producers(chain_case().main), ElementsAre(-1, -1, 0, 1));
  const auto once = ElementsAre(0);
  EXPECT_THAT(consumers(branch_case().main), ElementsAre(once, once, once, once, once, IsEmpty()));
}

TEST(Describe, ShowsAttributesAndSmallConstants) {
  EXPECT_EQ(describe(chain_case()), R"(x0: float32[n=7,3] = input in [-1, 1]
c1: float32[3] = {0.1, 2, -3}
t2: float32[7,3] = Add(x0, c1)
t3: float32[?=7,3] = LeakyRelu(t2, alpha=0.5)
return t3
)");
}

TEST(Names, AnImportedNameWinsAndNoneRepeats) {
  Graph graph = chain_case().main;
  graph.operands[2].name = graph.operands[3].name = "x0";
  EXPECT_THAT(operand_names(graph), ElementsAre("x0_2", "c1", "x0", "x0_1"));
}

/// Sets every field of version 1. The samples hold it, so it must never change.
Case version_1_case() {
  Case content = branch_case();
  content.relaxed = true;
  content.broken = "If: nothing really";
  Graph& graph = content.main;
  graph.add({.type = DType::int8,
             .shape = {2, 4},
             .lifetime = Lifetime::input,
             .buffer = Seeded{UINT64_MAX, Seeded::Spread::grid, -3, 9, 0.25, true, kZeros | kNaNs, 0.1, true},
             .dim_names = {"", "n"},
             .quantization = {{{0.1F, 2}, {-1, 3}, 1, 4}},
             .name = "é \"q\"\n"});
  graph.add(constant(floats({6}, {-0.0, NAN, -INFINITY, FLT_MAX, FLT_TRUE_MIN, 0.1})));
  graph.add(constant(floats({1}, {-NAN})));
  graph.add(constant(Tensor::from_reals(DType::float64, {2}, std::vector{0.1, DBL_TRUE_MIN})));
  graph.add(constant(Tensor::from_integers(DType::uint64, {1}, Ints{-1})));
  graph.add(constant(Tensor::from_integers(DType::int4, {3}, Ints{-8, 7, 1})));
  const OperandId omitted = graph.add({.lifetime = Lifetime::omitted});
  graph.operations.push_back({.op = "com.example.All",
                              .inputs = {omitted, 6},
                              .outputs = {graph.add({})},
                              .attributes = {{"i", INT64_MIN},
                                             {"f", 0.1F},
                                             {"s", std::string("\xff")},
                                             {"ints", Ints{}},
                                             {"floats", Floats{1, 2}},
                                             {"strings", Strings{"a", ""}},
                                             {"t", floats({1}, {5})}},
                              .name = "node"});
  content.reruns = {{{{}, scalar(DType::boolean, 0)},
                     {{2}, Seeded{.spread = Seeded::Spread::magnitudes}},
                     {{2}, {}},
                     {{2, 1}, scalar(DType::int8, -4)}}};
  return content;
}

using Store = FolderTest;

TEST_F(Store, OpensWhatEarlierReleasesWrote) {
  EXPECT_EQ(load_case(SAMPLES "/version_1.txtpb"), version_1_case());
  EXPECT_EQ(load_case(SAMPLES "/version_1.binpb"), version_1_case());
}

TEST_F(Store, KeepsEveryBitOfEveryType) {
  Case content = version_1_case();
  Random random(1);
  for (const DType type : TypeSet::all().list()) {
    for (int i = 0; i < 20; ++i) {
      Tensor tensor{type, {5}, std::string(byte_count(type, 5), '\0')};
      for (char& byte : tensor.bytes) byte = static_cast<char>(random.bits());
      content.main.add(constant(tensor));
    }
  }
  for (const Path& file : {folder / "a.txtpb", folder / "a.binpb"}) {
    save_case(content, file);
    EXPECT_TRUE(load_case(file) == content) << file;
  }
}

TEST_F(Store, ReadsTextAsAnEditorSavesIt) {
  save_case(chain_case(), folder / "a.txtpb");
  const std::string text = read_file(folder / "a.txtpb");
  EXPECT_THAT(text, HasSubstr("floats: [0.1, 2, -3]"));
  std::string saved = "\xEF\xBB\xBF# a note\r\n";
  for (const char c : text) saved += c == '\n' ? "\r\n" : std::string(1, c);
  write_file(folder / "a.txtpb", saved);
  EXPECT_EQ(load_case(folder / "a.txtpb"), chain_case());
}

TEST_F(Store, NamesWhatIsWrongWithAnEdit) {
  save_case(version_1_case(), folder / "a.txtpb");
  const auto edited = [&](const std::string& from, const std::string& to) {
    std::string text = read_file(folder / "a.txtpb");
    write_file(folder / "b.txtpb", text.replace(text.find(from), from.size(), to));
    return [&] { load_case(folder / "b.txtpb"); };
  };
  EXPECT_THAT(edited("version: 1", "version: 2"), refuses("newer release"));
  EXPECT_THAT(edited("version: 1", "version: 2 novelty { a: 1 }"), refuses("newer release"));
  EXPECT_THAT(edited("main", "mian"), refuses("b.txtpb: line 2"));
  EXPECT_THAT(edited("float32", "flaot32"), refuses("did you mean 'float32'"));
  EXPECT_THAT(edited("[1, 2]", "[1]"), refuses("operand 1: the buffer holds 1 values"));
  EXPECT_THAT(edited("[-8, 7, 1]", "[-8, 8, 1]"), refuses("8 does not fit int4"));
  EXPECT_THAT(edited("floats: [1, 2]", "ints: [1, 2]"), refuses("belong in 'floats'"));
  EXPECT_THAT(edited("id: 2", "id: 3"), refuses("count up"));
  EXPECT_THAT(edited("outputs: [5]", "outputs: [50]"), refuses("index 50"));
}

TEST_F(Store, RefusesEveryTruncation) {
  const std::string bytes = read_file(SAMPLES "/version_1.binpb");
  for (size_t size = 0; size < bytes.size(); ++size) {
    std::filesystem::remove(folder / "a.binpb");
    write_file(folder / "a.binpb", bytes.substr(0, size));
    EXPECT_THROW(load_case(folder / "a.binpb"), Invalid) << size;
  }
}

}  // namespace
}  // namespace opsieve
