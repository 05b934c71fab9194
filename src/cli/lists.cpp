#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "ops/own.hpp"

namespace opsieve {
namespace {

int first_opset(const Operator& op) {
  int opset = kOldestOpset;
  while (op.schema(opset) == nullptr) ++opset;
  return opset;
}

/// Whole groups by one word, so that a line stays short.
std::string types_text(const Schema& schema) {
  using enum DType;
  TypeSet types;
  for (const TypeSet variable : schema.variables) {
    if (variable.size() > types.size()) types = variable;
  }
  const std::pair<std::string_view, TypeSet> groups[] = {
      {"floats", {float16, float32, float64, bfloat16}},
      {"float8", {float8e4m3fn, float8e4m3fnuz, float8e5m2, float8e5m2fnuz}},
      {"integers", {int8, int16, int32, int64, uint8, uint16, uint32, uint64}}};
  std::vector<std::string_view> words;
  for (const auto& [word, group] : groups) {
    if ((types & group) != group) continue;
    words.push_back(word);
    types = types - group;
  }
  for (const DType type : types.list()) words.push_back(name_of(type));
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace

Exit ops_command(bool markdown) {
  const auto table = [&](bool own) {
    const auto row = [&](std::string_view name, std::string_view where, std::string_view types) {
      fmt::print(fmt::runtime(markdown ? "| {0} | {1} | {2} |\n" : "{0:<{3}}{1:<8}{2}\n"), name, where, types,
                 own ? 44 : 27);
    };
    row("Operator", own ? "Domain" : "Opsets", "Types");
    if (markdown) row("---", "---", "---");
    int count = 0;
    for (const Operator& op : operators()) {
      if (is_own(op) != own) continue;
      row(op.name, own ? std::string(kOwnDomain) : fmt::format("{}-{}", first_opset(op), kNewestOpset),
          types_text(op.newest()));
      ++count;
    }
    return count;
  };
  std::vector<std::string> lacking = onnx_operator_names();
  std::erase_if(lacking,
                [](const std::string& name) { return name == "Constant" || find_operator(name) != nullptr; });
  fmt::print("\n{} operators. Constant nodes are read as constants.\n", table(false));
  fmt::print("Not supported (strings, sequences, optionals, random operators and image decoding): {}.\n\n",
             fmt::join(lacking, ", "));
  fmt::print("\n{} operators outside ONNX, for kernel targets and for `--ops`.\n", table(true));
  return kClean;
}

Strings values_of_option(std::string_view option, std::string_view typed) {
  if (option == "--target") return target_names();
  Strings values;
  const auto add = [&](std::string_view name) {
    values.push_back(fmt::format("{}{}", typed.substr(0, typed.rfind(',') + 1), name));
  };
  if (option == "--ops") std::ranges::for_each(operators(), add, &Operator::name);
  if (option == "--dtypes")
    std::ranges::for_each(TypeSet::all().list(), add, [](DType type) { return name_of(type); });
  return values;
}

Exit targets_command() {
  for (const KnownTarget& target : known_targets()) {
    fmt::print("{:<23}{}\n", target.name, target.summary);
    if (!target.version.empty())
      fmt::print("{:<23}{} at {}\n", "", printable(target.version), printable(target.library, 4096));
    if (!target.problem.empty()) fmt::print("{:<23}{}\n", "", printable(target.problem, 4096));
  }
  return kClean;
}

}  // namespace opsieve
