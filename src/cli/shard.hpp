#pragma once

#include <string_view>

#include "report/shard.hpp"

namespace opsieve {

/// From "I/N". Throws Invalid.
Shard parse_shard(std::string_view text);

/// That of this task of a Slurm job array or a Kubernetes indexed job; elsewhere 0/1. Throws Invalid.
Shard scheduled_shard();

}  // namespace opsieve
