#include "graph/edit.hpp"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>

namespace opsieve {
namespace {

using Mask = std::vector<char>;

/// Keeps the marked items, and returns the new index of each.
template <class Item>
std::vector<int> keep(std::vector<Item>& items, std::span<const char> marks) {
  std::vector<int> places(items.size(), -1);
  int count = 0;
  for (int i = 0; i < std::ssize(items); ++i) {
    if (marks[i] == 0) continue;
    if (count != i) items[count] = std::move(items[i]);
    places[i] = count++;
  }
  items.resize(count);
  return places;
}

class Pruner {
 public:
  explicit Pruner(Case& content)
      : content_(content),
        reached_(content.referenced.size()),
        captures_(content.referenced.size(), SIZE_MAX),
        kept_inputs_(content.referenced.size()) {}

  void run() {
    count_captures(content_.main);
    for (const Graph& graph : content_.referenced) count_captures(graph);

    const Mask kept = prune_graph(content_.main, 0);
    for (auto& feeds : content_.reruns) keep(feeds, kept);

    const std::vector<int> places = keep(content_.referenced, reached_);
    renumber_subgraphs(content_.main, places);
    for (Graph& graph : content_.referenced) renumber_subgraphs(graph, places);
  }

 private:
  void count_captures(const Graph& graph) {
    for (const Operation& operation : graph.operations) {
      for (const Body& body : operation.bodies) {
        size_t& count = captures_[graph.operands[body.graph].subgraph];
        count = std::min(count, body.captures.size());
      }
    }
  }

  static void renumber_subgraphs(Graph& graph, const std::vector<int>& places) {
    for (Operand& operand : graph.operands) {
      if (operand.lifetime == Lifetime::subgraph) operand.subgraph = places[operand.subgraph];
    }
  }

  void prune_body(Body& body, int index) {
    if (reached_[index] == 0) {
      reached_[index] = 1;
      Graph& graph = content_.referenced[index];
      kept_inputs_[index] = prune_graph(graph, graph.inputs.size() - captures_[index]);
    }
    keep(body.captures, std::span(kept_inputs_[index]).last(body.captures.size()));
  }

  /// The first `passed` inputs stay, used or not. Returns which inputs stayed.
  Mask prune_graph(Graph& graph, size_t passed) {
    Mask needed(graph.operands.size());
    for (const OperandId id : graph.outputs) needed[id] = 1;
    for (const OperandId id : std::span(graph.inputs).first(passed)) needed[id] = 1;

    Mask live(graph.operations.size());
    for (size_t index = live.size(); index-- > 0;) {
      Operation& operation = graph.operations[index];
      const auto is_needed = [&](OperandId id) {
        return needed[id] != 0 && graph.operands[id].is_computed();
      };
      if (std::ranges::none_of(operation.outputs, is_needed)) continue;
      live[index] = 1;
      for (Body& body : operation.bodies) prune_body(body, graph.operands[body.graph].subgraph);
      operation.for_each_use([&](OperandId id) { needed[id] = 1; });
      for (const OperandId id : operation.outputs) needed[id] = 1;
    }

    Mask kept_inputs;
    for (const OperandId id : graph.inputs) kept_inputs.push_back(needed[id]);
    keep(graph.inputs, kept_inputs);
    keep(graph.operations, live);

    const auto renumber = [places = keep(graph.operands, needed)](OperandId& id) { id = places[id]; };
    for (Operation& operation : graph.operations) {
      operation.for_each_use(renumber);
      for (OperandId& id : operation.outputs) renumber(id);
    }
    for (OperandId& id : graph.inputs) renumber(id);
    for (OperandId& id : graph.outputs) renumber(id);
    return kept_inputs;
  }

  Case& content_;
  // Per subgraph.
  Mask reached_;
  std::vector<size_t> captures_;  ///< how many of its last inputs are captures wherever it is used
  std::vector<Mask> kept_inputs_;
};

}  // namespace

void prune(Case& content) { Pruner(content).run(); }

std::vector<int> producers(const Graph& graph) {
  std::vector<int> result(graph.operands.size(), -1);
  for (int index = 0; index < std::ssize(graph.operations); ++index) {
    for (const OperandId id : graph.operations[index].outputs) {
      if (graph.operands[id].is_computed()) result[id] = index;
    }
  }
  return result;
}

std::vector<std::vector<int>> consumers(const Graph& graph) {
  std::vector<std::vector<int>> result(graph.operands.size());
  for (int index = 0; index < std::ssize(graph.operations); ++index) {
    graph.operations[index].for_each_use([&](OperandId id) {
      if (result[id].empty() || result[id].back() != index) result[id].push_back(index);
    });
  }
  return result;
}

void append_graph(Graph& whole, Graph part) {
  const auto first = static_cast<OperandId>(whole.operands.size());
  const auto shift = [first](OperandId& id) { id += first; };
  for (Operation& operation : part.operations) {
    operation.for_each_use(shift);
    std::ranges::for_each(operation.outputs, shift);
  }
  std::ranges::for_each(part.inputs, shift);
  std::ranges::for_each(part.outputs, shift);
  whole.operands.append_range(std::views::as_rvalue(part.operands));
  whole.operations.append_range(std::views::as_rvalue(part.operations));
  whole.inputs.append_range(part.inputs);
  whole.outputs.append_range(part.outputs);
}

}  // namespace opsieve
