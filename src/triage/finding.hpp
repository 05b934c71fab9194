#pragma once

#include <memory>
#include <string>
#include <vector>

#include "triage/trigger.hpp"
#include "triage/verdict.hpp"

namespace opsieve {

struct Blame {
  int node = -1;           ///< the first wrong operation of the main graph; -1 if that is unknown
  bool optimizer = false;  ///< the least optimized configuration is right
  std::string pass;        ///< the optimizer pass whose removal cures it, if one does
};

/// The gravest first.
enum class Severity : uint8_t {
  wrong_on_ordinary_values,
  crash,    ///< or a hang, a blow-up, a device fault or an access out of bounds, on a valid model
  refused,  ///< or a leak
  wrong_on_special_values,  ///< NaN, infinity, signed zero, subnormals, the limits of a type
  crash_on_invalid_model,
};

/// What another target of the campaign made of a finding's case.
struct Opinion {
  std::string label;
  Verdict::Kind verdict = Verdict::pass;
  std::string message;
};

/// A case that a worker ran before the one in hand.
struct Earlier {
  std::shared_ptr<const Case> content;
  Settings settings;
};
/// The oldest first.
using History = std::vector<Earlier>;

/// One cause, with the smallest case that shows it.
struct Finding {
  std::string id;     ///< from the cause alone; safe as a file name
  std::string title;  ///< one line
  Severity severity = Severity::wrong_on_ordinary_values;
  /// The facts that make up the cause, as words: "op=MaxPool", "ceil_mode=1".
  std::vector<std::string> traits;
  Case content;
  Failure failure;  ///< on `content`
  Blame blame;
  double rate = 1;      ///< the share of tries that fail; below 1 for a flaky one
  int64_t count = 1;    ///< of the campaign's cases that showed it
  double found_at = 0;  ///< seconds into the campaign
  /// Causes of different families are never one: the symptom and the blame.
  std::string family;
  /// The first is from the case itself, the others for other operators or spellings.
  std::vector<Trigger> triggers;
  /// What the same process must have run for the case to fail; mostly nothing.
  History earlier;
  // In a campaign with several targets:
  std::string label;  ///< of the one that fails; it is also the start of the ID
  std::vector<Opinion> others;
};

}  // namespace opsieve
