#pragma once

#include <vector>

#include "graph/case.hpp"

namespace opsieve {

/// Drops what no output needs: operations, operands, inputs with their feeds, captures and subgraphs. What
/// stays keeps its order and is renumbered. The inputs that an operator passes to a body always stay.
void prune(Case& content);

/// Puts `part` after all that `whole` has, unconnected.
void append_graph(Graph& whole, Graph part);

/// Per operand, the index of the operation that computes it, or -1.
std::vector<int> producers(const Graph& graph);

/// Per operand, the operations that read or capture it, each once and in order.
std::vector<std::vector<int>> consumers(const Graph& graph);

}  // namespace opsieve
