#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace opsieve {

struct Case;
struct Operation;

/// What a campaign's cases have held, by name.
struct Reach {
  struct Tally {
    int64_t passed = 0;
    int64_t failed = 0;
    int64_t unsupported = 0;
  };
  template <class Value>
  using ByName = std::map<std::string, Value>;

  ByName<ByName<Tally>> operators;     ///< nodes by operator and element type
  ByName<ByName<int64_t>> attributes;  ///< by operator and "name=value"; lists and reals by kind of value
  ByName<ByName<int64_t>> edges;       ///< by producing and consuming operator
  ByName<int64_t> patterns;
  ByName<ByName<int64_t>> sizes;  ///< cases of kernel calls, by size class and element type

  /// Where a node of the main graph is counted.
  Tally& tally(const Case& content, const Operation& operation);
  /// Counts the attributes, optional inputs and edges of a case that was judged.
  void count_forms(const Case& content);
  void count_size(const Case& content);
  void add(const Reach& other, int64_t times);
};

}  // namespace opsieve
