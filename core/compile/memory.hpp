#pragma once

#include "compile/compilation.hpp"

namespace lamina {

enum class Region : std::uint8_t {
  scratch,  ///< Shared by all of an engine's plans; nothing in it outlasts a run.
  kept,     ///< The plan's own: constants and hoisted results.
  state,    ///< The buffer of one state.
};

struct Location {
  Region region = Region::scratch;
  int target = 0;
  int state = 0;  ///< For `Region::state`: its position in the graph's states.
  Index offset = 0;
  Index bytes = 0;
};

struct MemoryPlan {
  std::vector<Location> locations;   ///< By value id.
  std::vector<Index> scratch_bytes;  ///< By target.
  std::vector<Index> kept_bytes;     ///< By target.
  std::vector<Location> guards;      ///< Bytes that no kernel may write.
};

/// Gives every value a place. Values that are never alive together share one, and a copy that is only a
/// view of a run of memory loses its kernel. With `guard`, nothing but reshapes and states is shared.
[[nodiscard]] MemoryPlan plan_memory(Compilation& compilation, bool guard);

}  // namespace lamina
