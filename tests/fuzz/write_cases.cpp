// write_cases FOLDER .binpb|.onnx writes small generated cases of every operator and feature, as seeds.
#include <fmt/format.h>

#include "formats/onnx_export.hpp"
#include "generate/generator.hpp"
#include "graph/store.hpp"

using namespace opsieve;

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const Path folder = argv[1];
  const std::string_view extension = argv[2];
  int written = 0;
  const auto write = [&](GenerateOptions options, int count) {
    options.max_elements = 48;
    const Scope scope(std::move(options));
    for (int index = 0; index < count; ++index) {
      const Case content = generate(scope, index).content;
      write_file(folder / fmt::format("generated-{}{}", written++, extension),
                 extension == ".onnx" ? export_onnx(content) : encode_case(content));
    }
  };
  std::vector<KernelInfo> kernels;
  for (const Operator& op : operators()) {
    if (op.has_bodies()) continue;
    write({.nodes = Range{1, 1}, .ops = {std::string(op.name)}}, 4);
    kernels.push_back({std::string(op.name), TypeSet::all(), ~0U, ~0U});
  }
  write({.nodes = Range{1, 4}, .invalid_cases = true}, 200);
  write({.nodes = Range{2, 3}, .ops = {"If", "Loop", "Scan", "Add", "Less", "Identity"}}, 60);
  write({.nodes = Range{1, 3}, .format = ModelFormat::tflite}, 200);
  write({.nodes = Range{1, 2}, .format = ModelFormat::calls, .kernels = kernels}, 60);
}
