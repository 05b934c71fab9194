#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <onnx/defs/parser.h>
#include <zip.h>

#include <map>

#include "base/random.hpp"
#include "formats/load.hpp"
#include "formats/numpy.hpp"
#include "formats/onnx_export.hpp"
#include "formats/onnx_import.hpp"
#include "formats/onnx_tensor.hpp"
#include "graph/describe.hpp"
#include "graph/sample_cases.hpp"
#include "graph/store.hpp"

namespace opsieve {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// From ONNX's text syntax.
onnx::ModelProto model_of(const std::string& graph, int opset = 18) {
  onnx::ModelProto model;
  const std::string text =
      fmt::format(R"(<ir_version: 8, opset_import: ["": {}, "local": 1]> {})", opset, graph);
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  if (!status.IsOK()) throw std::logic_error(status.ErrorMessage());
  return model;
}

template <class Proto>
Proto proto_of(const std::string& text) {
  Proto proto;
  if (!google::protobuf::TextFormat::ParseFromString(text, &proto)) throw std::logic_error(text);
  return proto;
}

std::string npy(const std::string& type, const std::string& shape, const std::string& values,
                bool fortran = false, char version = 1) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  \n", type,
                                         fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + values;
}

std::string npy(double value) { return npy("<f4", "(1,)", floats({1}, {value}).bytes); }

const std::string kSub = "g (float[n] a, float[n] b) => (float[n] y) { y = Sub(a, b) }";

class Formats : public FolderTest {
 protected:
  void put(const onnx::ModelProto& model) { write_file(folder / "model.onnx", model.SerializeAsString()); }

  void put(const Path& file, double value, const std::string& name = "") {
    onnx::TensorProto proto;
    proto.set_name(name);
    write_tensor(floats({1}, {value}), proto);
    write_file(folder / file, proto.SerializeAsString());
  }

  void put_npz(const Path& file, const std::map<std::string, std::string>& arrays) {
    zip_t* archive = zip_open((folder / file).c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, bytes] : arrays) {
      zip_file_add(archive, (name + ".npy").c_str(),
                   zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    }
    zip_close(archive);
  }

  /// Also holds the model to ONNX's checker after export.
  std::string imported(const onnx::ModelProto& model) {
    put(model);
    const Case content = load_path(folder).content;
    EXPECT_EQ(onnx_checker_error(export_onnx(content)), "");
    return describe(content);
  }

  std::vector<double> inputs(int run = 0) {
    std::vector<double> values;
    for (const Tensor& tensor : load_path(folder).content.inputs(run)) values.push_back(tensor.reals()[0]);
    return values;
  }

  auto loading() {
    return [this] { load_path(folder); };
  }

  auto loading(const onnx::ModelProto& model) {
    put(model);
    return loading();
  }
};

TEST_F(Formats, ACaseSurvivesItsFolder) {
  const Case content = chain_case();
  const std::vector<std::vector<Tensor>> outputs = {{floats({1}, {1})}, {floats({1}, {2})}};
  write_case_folder(folder, content, outputs);
  const Loaded loaded = load_path(folder);
  EXPECT_EQ(onnx_checker_error(loaded.model), "");
  EXPECT_EQ(loaded.model, export_onnx(content));
  EXPECT_EQ(loaded.recorded, outputs);
  EXPECT_FALSE(loaded.inputs_generated);
  for (const int run : {0, 1}) EXPECT_EQ(loaded.content.inputs(run), content.inputs(run));
  EXPECT_THAT(describe(loaded.content), HasSubstr("t3: float32[?=1,3] = LeakyRelu(t2, alpha=0.5)"));

  save_case(content, folder / "case.txtpb");
  const Loaded finding = load_path(folder);
  EXPECT_EQ(finding.content, content);
  EXPECT_EQ(finding.model, "");
  EXPECT_EQ(finding.recorded, outputs);

  Case huge = content;
  huge.reruns[0][0].shape = {1L << 35, 3};
  save_case(huge, folder / "case.txtpb");
  EXPECT_THAT(loading(), refuses<Unsupported>("2 GB"));
}

TEST_F(Formats, ExportsCapturesAndPassedValues) {
  Case content = branch_case();
  content.main.outputs = {5, 5, 1, content.main.add(constant(floats({}, {1})))};
  write_case_folder(folder, content, {});
  EXPECT_EQ(onnx_checker_error(export_onnx(content)), "");
  EXPECT_THAT(describe(load_path(folder).content), AllOf(HasSubstr("= Neg(x1)"), HasSubstr("= Identity(x2)"),
                                                         HasSubstr("return t5, copy2, x1, c6")));
}

TEST_F(Formats, ExportsABrokenCaseForTheCheckerToRefuse) {
  Case content = chain_case();
  content.main.operands[1] = constant(floats({2}, {1, 2}));
  EXPECT_THAT(onnx_checker_error(export_onnx(content)), HasSubstr("Incompatible dimensions"));
}

TEST_F(Formats, ChoosesTheLowestIrVersion) {
  const auto version = [](int opset, DType type) {
    Case content{.opset = opset};
    content.main.expose(content.main.add({type, {}, Lifetime::input}));
    onnx::ModelProto model;
    EXPECT_TRUE(model.ParseFromString(export_onnx(content)));
    return model.ir_version();
  };
  EXPECT_EQ(version(13, DType::bfloat16), 7);
  EXPECT_EQ(version(21, DType::float32), 10);
  EXPECT_EQ(version(27, DType::float32), 13);
  EXPECT_EQ(version(13, DType::int4), 10);
  EXPECT_EQ(version(13, DType::int2), 13);
}

TEST_F(Formats, EveryNodeTestLoadsOrIsUnsupportedForAKnownReason) {
  int loaded_count = 0;
  for (const auto& entry : fs::directory_iterator(NODE_TESTS)) {
    SCOPED_TRACE(entry.path());
    try {
      const Loaded loaded = load_path(entry.path());
      EXPECT_EQ(loaded.recorded.at(0).size(), loaded.content.main.outputs.size());
      const std::string model = export_onnx(loaded.content);
      // A case does not keep the versions of other domains.
      if (!model.contains("ai.onnx.") && onnx_checker_error(loaded.model).empty()) {
        EXPECT_EQ(onnx_checker_error(model), "");
      }
      ++loaded_count;
    } catch (const Unsupported& error) {
      EXPECT_THAT(error.what(), AnyOf(HasSubstr("string"), HasSubstr("sequences"), HasSubstr("optionals"),
                                      HasSubstr("Scan of opset 8")));
    }
  }
  EXPECT_GE(loaded_count, 1650);
}

TEST_F(Formats, SortsNodesAndFindsCapturesThroughTwoScopes) {
  auto model = model_of(R"(g (bool c, float[2] x) => (float[2] y) {
    y = If(c) <then_branch = a () => (float[2] r) {
                 r = If(c) <then_branch = b () => (float[2] s) { s = Abs(late) },
                            else_branch = d () => (float[2] s) { s = Relu(x) }> },
               else_branch = e () => (float[2] r) { r = Neg(x) }>
    late = Exp(x) })");
  model.mutable_opset_import(0)->set_domain("ai.onnx");
  model.mutable_graph()->mutable_node(1)->set_domain("ai.onnx");
  EXPECT_THAT(imported(model),
              AllOf(HasSubstr("late = Exp(x)\ny: float32[2] = If(c)"), HasSubstr("= Abs(late)")));
}

TEST_F(Formats, ConstantsOfEveryFormBecomeOperands) {
  auto model = model_of(R"(g (float[1] x, float[1] w) => (float[1] y) <float[1] w = {7}> {
    a = Constant<value_int = 3>()  b = Constant<value_ints = [1, 2]>()  c = Constant<value_float = 0.5>()
    d = Constant<value_floats = [1.5]>()  e = Constant<value = int8[2] {-1, 2}>()  y = Add(x, w) })");
  *model.mutable_graph()->add_sparse_initializer() = proto_of<onnx::SparseTensorProto>(
      "dims: [2, 2] values { name: 's' data_type: 1 dims: 1 float_data: 9 }"
      "indices { data_type: 7 dims: [1, 2] int64_data: [1, 0] }");
  *model.mutable_graph()->add_node() = proto_of<onnx::NodeProto>(
      "op_type: 'Constant' output: 'f' attribute { name: 'sparse_value' type: SPARSE_TENSOR sparse_tensor {"
      "dims: 3 values { data_type: 22 dims: 1 int32_data: 15 } indices { data_type: 7 dims: 1 int64_data: 1 "
      "} } }");
  EXPECT_THAT(imported(model), HasSubstr(R"(w: float32[1] = {7}
s: float32[2,2] = {0, 0, 9, 0}
a: int64[] = 3
b: int64[2] = {1, 2}
c: float32[] = 0.5
d: float32[1] = {1.5}
e: int8[2] = {-1, 2}
f: int4[3] = {0, -1, 0}
y: float32[1] = Add(x, w))"));
  model.mutable_graph()->mutable_sparse_initializer(0)->set_dims(0, 1L << 35);
  EXPECT_THAT(loading(model), refuses<Unsupported>("2 GB"));
  model.mutable_graph()->mutable_sparse_initializer(0)->set_dims(0, 1);
  EXPECT_THAT(loading(model), refuses("index 1 is out of range"));
}

TEST_F(Formats, ReadsListedEncodings) {
  const auto read = [](const std::string& text) {
    auto proto = proto_of<onnx::TensorProto>(text);
    return take_tensor(proto).reals();
  };
  EXPECT_THAT(read("data_type: 10 int32_data: 0xC000"), ElementsAre(-2));
  EXPECT_THAT(read("data_type: 11 double_data: 0.1"), ElementsAre(0.1));
  EXPECT_THAT(read("data_type: 12 dims: 2 uint64_data: [4294967295, 1]"), ElementsAre(4294967295, 1));
  EXPECT_THAT(read("data_type: 25 dims: 5 int32_data: [0xE4, 2]"), ElementsAre(0, 1, 2, 3, 2));
  EXPECT_THAT([&] { read("data_type: 1 dims: 2 float_data: 1"); }, refuses("holds 4 bytes"));
  EXPECT_THAT([&] { read("data_type: 14"); }, refuses<Unsupported>("complex64"));
}

const std::string kLocal = R"( <domain: "local", opset_import: ["": 18, "local": 1]> )";

TEST_F(Formats, InlinesFunctionsWithTheirDefaults) {
  const auto model =
      model_of("g (float[1] x) => (float[1] y) { t = local.Outer(x) y = local.Outer<k = 0.5>(t) }" + kLocal +
               "Outer <k> (a) => (b) { t = Abs(a) b = local.Inner<slope: float = @k>(t) }" + kLocal +
               "Inner <slope: float = 0.25> (a) => (b) { b = Elu<alpha: float = @slope>(a) }");
  EXPECT_THAT(imported(model), HasSubstr(R"(Outer#1/t = Abs(x)
t = Elu(Outer#1/t, alpha=0.25)
Outer#3/t = Abs(t)
y: float32[1] = Elu(Outer#3/t, alpha=0.5))"));
}

TEST_F(Formats, RefusesFunctionsWithoutEnd) {
  std::string text = "g (float[1] x) => (float[1] y) { y = local.F0(x) }";
  EXPECT_THAT(loading(model_of(text + kLocal + "F0 (a) => (b) { b = local.F0(a) }")),
              refuses("calls itself"));
  for (int i = 0; i < 100; ++i)
    text += fmt::format("{}F{} (a) => (b) {{ b = local.F{}(a) }}", kLocal, i, i + 1);
  EXPECT_THAT(loading(model_of(text)), refuses<Unsupported>("nested"));
}

TEST_F(Formats, CountsWhatInliningTakesInMemory) {
  const auto inline_in_a_megabyte = [](onnx::ModelProto model) {
    ByteBudget budget;
    budget.spend(kMaxImportBytes - (1 << 20), "");
    inline_functions(model, budget);
  };
  const auto model = model_of("g (float[1] x) => (float[1] y) { y = local.F(x) }" + kLocal +
                              "F (a) => (b) { b = Sum(a, a, a, a) }");
  EXPECT_NO_THROW(inline_in_a_megabyte(model));
  auto long_name = model;
  long_name.mutable_graph()->mutable_node(0)->set_input(0, std::string(1 << 19, 'x'));
  EXPECT_THROW(inline_in_a_megabyte(long_name), Unsupported);
  auto empty_attributes = model;
  for (int i = 0; i < 10'000; ++i) empty_attributes.mutable_functions(0)->mutable_node(0)->add_attribute();
  EXPECT_THROW(inline_in_a_megabyte(empty_attributes), Unsupported);
}

TEST_F(Formats, TheConverterLeavesInputsAsDeclared) {
  put(model_of("g (float[2] x, float[n] i) => (float[n, n] i) { y = Clip<min = 0.0>(x) }", 8));
  const Graph main = load_path(folder).content.main;
  EXPECT_THAT(main.operands[main.inputs[1]].shape, ElementsAre(8));
}

TEST_F(Formats, ConvertsOldOpsetsOnlyWhereTheMeaningStays) {
  EXPECT_THAT(imported(model_of("g (float[1,2] x) => (float[2] y) { y = Squeeze<axes = [0]>(x) }", 11)),
              AllOf(HasSubstr("int64[1] = {0}"), Not(HasSubstr("axes"))));
  EXPECT_THAT(imported(model_of("g (float[2] x) => (float[2] y) { t = Abs(x) y = Add(t, x) }", 6)),
              HasSubstr("= Add(t, x)"));
  EXPECT_THAT(loading(model_of("g (float[1,2,2] x, float[2] s) => (float[1,2,2] y) { y = PRelu(x, s) }", 6)),
              refuses<Unsupported>("slopes"));
  const std::string resize = "g (float[4] x) => (float[n] y) <float[1] s = {{{}}}> {{ y = Resize(x, s) }}";
  EXPECT_THAT(imported(model_of(fmt::format(fmt::runtime(resize), 2), 10)), HasSubstr("asymmetric"));
  EXPECT_THAT(loading(model_of(fmt::format(fmt::runtime(resize), 0.6), 10)), refuses<Unsupported>("nearest"));
  EXPECT_THAT(loading(model_of("g (float[2,2,2] x) => (float[2,2,2] y) { y = Hardmax(x) }", 11)),
              refuses<Unsupported>("Hardmax"));
  EXPECT_THAT(loading(model_of("g (float[2] x) => (float[2] y) { y = Softmax() }", 11)),
              refuses("input size 0"));
}

TEST_F(Formats, NamesWhatIsWrongWithAModel) {
  const auto with = [&](const std::string& nodes) {
    return loading(model_of("g (float[1] x) => (float[1] y) {" + nodes + "}"));
  };
  EXPECT_THAT(with("y = Abs(z)"), refuses("model.onnx: 'z' is used but never defined"));
  EXPECT_THAT(with("y = Abs(z) z = Abs(y)"), refuses("cycle"));
  EXPECT_THAT(with("y = Abs(x) y = Neg(x)"), refuses("'y' is defined twice"));
  EXPECT_THAT(loading(model_of(kSub, 99)), refuses<Unsupported>("opset 99"));
  EXPECT_THAT(loading(model_of("g (float[1,1,1,1,1,1,1,1,1] x) => (float y) { y = Abs(x) }")),
              refuses<Unsupported>("rank 9"));
  with("y = com.acme.Gelu(x)");
  EXPECT_EQ(load_path(folder).content.main.operations[0].op, "com.acme.Gelu");
  EXPECT_THAT([&] { load_path(folder / "absent.onnx"); }, refuses("No such file"));
}

TEST_F(Formats, DamagedModelsGiveOnlyOurOwnErrors) {
  const std::string bytes = export_onnx(branch_case());
  for (size_t size = 0; size < bytes.size(); ++size) {
    fs::remove(folder / "model.onnx");
    write_file(folder / "model.onnx", bytes.substr(0, size));
    EXPECT_THROW(load_path(folder), Invalid) << size;
  }
  Random random(1);
  int accepted = 0;
  for (int i = 0; i < 1000; ++i) {
    std::string damaged = bytes;
    damaged[random.below(bytes.size())] = static_cast<char>(random.below(128));
    fs::remove(folder / "model.onnx");
    write_file(folder / "model.onnx", damaged);
    try {
      accepted += export_onnx(load_path(folder).content).empty() ? 0 : 1;
    } catch (const Invalid& error) {
      EXPECT_THAT(error.what(), HasSubstr("model.onnx: "));
    } catch (const Unsupported& error) {
      EXPECT_THAT(error.what(), HasSubstr("model.onnx: "));
    }
  }
  EXPECT_GT(accepted, 0);
}

std::string external_model(const std::string& location, int offset = 4) {
  auto model = model_of("g (float[1] x) => (float[1] y) { y = Add(x, w) }");
  *model.mutable_graph()->add_initializer() = proto_of<onnx::TensorProto>(
      fmt::format("name: 'w' data_type: 1 dims: 1 data_location: EXTERNAL external_data [{{ key: 'location' "
                  "value: '{}' }}, {{ key: 'offset' value: '{}' }}]",
                  location, offset));
  return model.SerializeAsString();
}

TEST_F(Formats, ReadsExternalDataFromTheModelsFolderOnly) {
  const std::string weights = floats({3}, {1, 2, 3}).bytes;
  write_file(folder / "m/sub/w", weights);
  write_file(folder / "m2/w", weights);
  fs::create_symlink("../m2/w", folder / "m/link");
  fs::create_directory_symlink("../m2", folder / "m/door");
  const auto with = [&](const std::string& location, int offset = 4) {
    write_file(folder / "m/model.onnx", external_model(location, offset));
    return [&] { return load_path(folder / "m"); };
  };
  const Loaded loaded = with("sub/w")();
  EXPECT_THAT(describe(loaded.content), HasSubstr("w: float32[1] = {2}"));
  EXPECT_EQ(onnx_checker_error(loaded.model), "");
  for (const std::string& location : Strings{"../m2/w", "link", "door/w", folder / "m2/w"}) {
    EXPECT_THAT(with(location), refuses("outside the model's folder")) << location;
  }
  EXPECT_THAT(with("sub/w", 9), refuses("cut short"));
  EXPECT_THAT(with("none"), refuses("missing"));
}

TEST_F(Formats, ReadsAHuggingFaceSnapshot) {
  write_file(folder / "blobs/1", external_model("model.onnx_data"));
  write_file(folder / "blobs/2", floats({2}, {1, 2}).bytes);
  const Path snapshot = folder / "snapshots/main";
  fs::create_directories(snapshot);
  fs::create_symlink("../../blobs/1", snapshot / "model.onnx");
  fs::create_symlink("../../blobs/2", snapshot / "model.onnx_data");
  EXPECT_THAT(describe(load_path(snapshot / "model.onnx").content), HasSubstr("w: float32[1] = {2}"));
}

TEST_F(Formats, MatchesInputsByNameThenByPosition) {
  put(model_of(kSub));
  put("test_data_set_2/input_0.pb", 1, "b");
  put("test_data_set_2/input_1.pb", 2, "a");
  put("test_data_set_10/input_0.pb", 3, "stale");
  write_file(folder / "test_data_set_10/input_1.npy", npy(4));
  write_file(folder / "test_data_set_10/labels.npy", "never read");
  EXPECT_THAT(inputs(0), ElementsAre(2, 1));
  EXPECT_THAT(inputs(1), ElementsAre(3, 4));
  EXPECT_THAT(load_path(folder).recorded, IsEmpty());
  write_file(folder / "test_data_set_10/input_1.npy", npy("<f8", "(1,)", std::string(8, '\0')));
  EXPECT_THAT(loading(), refuses("input 'b' is float64[1], but the model takes float32[n]"));
  fs::remove(folder / "test_data_set_10/input_1.npy");
  EXPECT_THAT(loading(), refuses("no file for input 'b' (labels.npy matches no input)"));
}

TEST_F(Formats, NumberedFilesAreNotMistakenForNumberedNames) {
  put(model_of("g (float[1] input_1, float[1] input_2) => (float[1] y) { y = Sub(input_1, input_2) }"));
  write_file(folder / "input_0.npy", npy(1));
  write_file(folder / "input_1.npy", npy(2));
  EXPECT_THAT(inputs(), ElementsAre(1, 2));
  fs::rename(folder / "input_0.npy", folder / "input_2.npy");
  EXPECT_THAT(inputs(), ElementsAre(2, 1));
}

TEST_F(Formats, ReadsNpz) {
  put(model_of(kSub));
  put_npz("data.npz", {{"b", npy(1)}, {"a", npy(2)}, {"y", npy(3)}});
  EXPECT_THAT(inputs(), ElementsAre(2, 1));
  EXPECT_THAT(load_path(folder).recorded, ElementsAre(ElementsAre(floats({1}, {3}))));
  put_npz("data.npz", {{"arr_0", npy(4)}, {"arr_1", npy(5)}});
  put_npz("outputs.npz", {{"arr_0", npy(6)}});
  EXPECT_THAT(inputs(), ElementsAre(4, 5));
  EXPECT_THAT(load_path(folder).recorded, ElementsAre(ElementsAre(floats({1}, {6}))));
  fs::resize_file(folder / "data.npz", 50);
  EXPECT_THAT(loading(), refuses("data.npz: it is unreadable, cut short"));
}

TEST_F(Formats, ReadsAnArchivedArrayInPieces) {
  std::string bytes(300'000, '\0');
  Random random(1);
  for (char& byte : bytes) byte = static_cast<char>(random.below(4));
  put_npz("data.npz", {{"a", bytes}});
  ByteBudget budget;
  EXPECT_TRUE(Npz(folder / "data.npz").read("a", budget) == bytes);

  std::string archive = read_file(folder / "data.npz");
  archive[archive.rfind("PK\1\2") + 27] = '\x7f';  // the high byte of the size in its directory
  write_file(folder / "data.npz", archive);
  EXPECT_THAT([&] { Npz(folder / "data.npz").read("a", budget); }, refuses("damaged"));
}

TEST_F(Formats, ReadsNpyOfAnyOrderEndiannessAndVersion) {
  const std::string columns("\0\1\0\4\0\2\0\5\0\3\0\6", 12);
  for (const char version : {1, 2, 3}) {
    EXPECT_EQ(parse_npy(npy(">i2", "(2, 3)", columns, true, version), DType::none),
              Tensor::from_integers(DType::int16, {2, 3}, Ints{1, 2, 3, 4, 5, 6}));
  }
  EXPECT_EQ(parse_npy(npy("|b1", "()", "\1"), DType::none), (Tensor{DType::boolean, {}, "\1"}));
  EXPECT_THAT(parse_npy(npy("<V1", "(3,)", "\x0f\2\3"), DType::int4).integers(), ElementsAre(-1, 2, 3));
  EXPECT_THAT([] { parse_npy(npy("<f4", "(2,)", "1234"), DType::none); }, refuses("holds 4 bytes"));
  EXPECT_THAT([] { parse_npy(npy("|O", "(1,)", ""), DType::none); }, refuses<Unsupported>("|O"));
}

TEST_F(Formats, AFileOverridesAnInitializer) {
  put(model_of("g (float[1] w, float[1] x) => (float[1] y) <float[1] w = {7}> { y = Add(x, w) }"));
  put("test_data_set_0/input_0.pb", 1);
  EXPECT_THAT(inputs(), ElementsAre(1));
  put("test_data_set_1/input_0.pb", 2, "x");
  put("test_data_set_1/input_1.pb", 3, "w");
  EXPECT_THAT(inputs(0), ElementsAre(7, 1));
  EXPECT_THAT(inputs(1), ElementsAre(3, 2));
  onnx::ModelProto given;
  ASSERT_TRUE(given.ParseFromString(load_path(folder).model));
  EXPECT_EQ(given.graph().initializer_size(), 0);
}

TEST_F(Formats, GeneratesInputsThatAgree) {
  auto model = model_of("g (int64[b,n] ids, float[n] x, float[b,m] mask) => (float[n] y) { y = Abs(x) }");
  auto& mask = *model.mutable_graph()->mutable_input(2)->mutable_type()->mutable_tensor_type();
  mask.mutable_shape()->mutable_dim(1)->set_dim_param("n + 1");
  put(model);
  const Loaded loaded = load_path(folder / "model.onnx");
  const std::vector<Tensor> tensors = loaded.content.inputs(0);
  EXPECT_TRUE(loaded.inputs_generated);
  EXPECT_THAT(tensors[0].integers(), Each(AnyOf(0, 1)));
  EXPECT_EQ(tensors[1].shape[0], tensors[0].shape[1]);
  EXPECT_THAT(tensors[2].shape, ElementsAre(tensors[0].shape[0], tensors[0].shape[1] + 1));
  put("output_0.pb", 1);
  EXPECT_THAT(loading(), refuses("no file for input 'ids'"));
}

}  // namespace
}  // namespace opsieve
