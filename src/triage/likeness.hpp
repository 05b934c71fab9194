#pragma once

#include "triage/trigger.hpp"

namespace opsieve {

/// Holds one operation against any number of triggers. It finds its traits once, and only if need be.
class Likeness {
 public:
  Likeness(const Case& content, const Operation& operation, ValueOf value_of)
      : content_(content), operation_(operation), value_of_(value_of) {}

  bool fits(const Trigger::Part& part);

 private:
  using Keys = std::optional<std::vector<uint64_t>>;
  bool has(uint64_t key, Keys& keys, decltype(visit_form_traits) visit) const;

  const Case& content_;
  const Operation& operation_;
  ValueOf value_of_;
  Keys of_form_;
  Keys of_values_;
};

}  // namespace opsieve
