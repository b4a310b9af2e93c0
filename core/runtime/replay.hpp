#pragma once

#include "compile/memory.hpp"
#include "runtime/plan.hpp"
#include "runtime/storage.hpp"
#include "runtime/team.hpp"

namespace lamina {

/// The plan that runs a finished compilation.
[[nodiscard]] std::unique_ptr<Plan> make_replay(Compilation compilation, MemoryPlan memory, Storage& storage,
                                                std::span<const Team> teams);

}  // namespace lamina
