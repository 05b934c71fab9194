#pragma once

#include "triage/causes.hpp"
#include "triage/needs.hpp"

// How a cause gets its ID, title, severity and triggers.
namespace opsieve {

constexpr int kTriesToRecur = 12;

/// `kin` has, for each operation, the other operators that fail alike.
void name_by_needs(Cause& cause, const Needs& needs, const std::vector<Strings>& kin);
/// For a case that is invalid on purpose.
void name_by_rule(Cause& cause);
/// Not every configuration is a level of optimization: it may be another engine, say.
void name_configuration(Finding& finding, const TargetInfo& target);

/// Nothing in the case can be blamed, so the place of a crash is all that there is to go by.
Cause never_again(const Case& content, const Failure& failure);
/// What such a failure needs lies between its cases, where traits do not reach: the operator is its name.
Cause after_history(const Case& content, const Failure& failure, const History& earlier);

}  // namespace opsieve
