#pragma once

#include <string>
#include <unordered_set>

#include "graph/case.hpp"

namespace opsieve {

/// Per operand of a main graph, its name in the exported model: the imported one, or else x0 for an input,
/// c1 for a constant and t2 for what is computed, numbered by index. Omitted operands have "".
Strings operand_names(const Graph& main);

/// Hands out names that are unique over all scopes of a model. Name the main graph first, then each body as
/// a depth-first walk meets it.
class Namer {
 public:
  explicit Namer(const Case& content);
  explicit Namer(const Graph& main);

  Strings name_main(const Graph& main);
  /// Captures take the names that they have in `outer`.
  Strings name_body(const Graph& graph, const Body& body, const Strings& outer);
  /// A name for a value that is no operand.
  std::string name_extra();

 private:
  void fill(const Graph& graph, const std::string& prefix, Strings& names);
  std::string claim(std::string wanted);

  /// Generated names cannot clash with each other, so most cases need no record of what is taken.
  bool may_clash_ = false;
  std::unordered_set<std::string> taken_;
  int serial_ = 0;
  int extras_ = 0;
};

}  // namespace opsieve
