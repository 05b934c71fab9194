// Comes first in every file of the sanitizer build, precompiled.
#pragma once

// Protobuf and Abseil are built without ASan, so their headers must not mark or lay out memory as if with it.
#include <absl/base/config.h>
#undef ABSL_HAVE_ADDRESS_SANITIZER

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>
#include <variant>
#include <vector>
