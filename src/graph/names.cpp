#include "graph/names.hpp"

#include <algorithm>

namespace opsieve {
namespace {

bool has_names(const Graph& graph) {
  return std::ranges::any_of(graph.operands, [](const Operand& operand) { return !operand.name.empty(); });
}

char initial(const Operand& operand) {
  if (operand.is_computed()) return 't';
  return operand.lifetime == Lifetime::input ? 'x' : 'c';
}

}  // namespace

Strings operand_names(const Graph& main) { return Namer(main).name_main(main); }

Namer::Namer(const Case& content)
    : may_clash_(has_names(content.main) || std::ranges::any_of(content.referenced, has_names)) {}

Namer::Namer(const Graph& main) : may_clash_(has_names(main)) {}

Strings Namer::name_main(const Graph& main) {
  Strings names(main.operands.size());
  fill(main, "", names);
  return names;
}

Strings Namer::name_body(const Graph& graph, const Body& body, const Strings& outer) {
  Strings names(graph.operands.size());
  const size_t passed = graph.inputs.size() - body.captures.size();
  for (size_t i = 0; i < body.captures.size(); ++i) names[graph.inputs[passed + i]] = outer[body.captures[i]];
  fill(graph, "g" + std::to_string(++serial_) + "_", names);
  return names;
}

std::string Namer::name_extra() { return claim("copy" + std::to_string(++extras_)); }

void Namer::fill(const Graph& graph, const std::string& prefix, Strings& names) {
  // Imported names go first, so that a generated one never displaces them.
  for (const bool imported : {true, false}) {
    for (size_t id = 0; id < names.size(); ++id) {
      const Operand& operand = graph.operands[id];
      const bool is_tensor = operand.is_leaf() || operand.is_computed();
      if (!is_tensor || !names[id].empty() || operand.name.empty() == imported) continue;
      names[id] = claim(imported ? operand.name : prefix + initial(operand) + std::to_string(id));
    }
  }
}

std::string Namer::claim(std::string wanted) {
  while (may_clash_ && !taken_.insert(wanted).second) wanted += "_" + std::to_string(++serial_);
  return wanted;
}

}  // namespace opsieve
