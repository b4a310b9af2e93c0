#pragma once

#include "runtime/plan.hpp"
#include "train/distributed/sharing.hpp"
#include "train/distributed/slope.hpp"

namespace lamina {

/// Whether a state gathers a lazy layer's gradients. The ranks' copies of it add up to the whole.
[[nodiscard]] bool is_lazy_sum(const std::string& state);

/// Adds the gradients of the lazy layers to their sums. If it is their turn, the sums take the gradients'
/// place and probes for the last lazy layer are added; if not, those slopes are removed.
void hold_back(Graph& graph, std::vector<Slope>& slopes, const Sharing& sharing);
/// Removes any probes from summed slopes, and makes the graph give what `LazyPace` needs of them.
void measure_probes(Graph& graph, std::vector<Slope>& slopes);

/// Decides on which steps the lazy layers are updated.
struct LazyPace {
  Index interval = 1;  ///< The steps from one update to the next.
  Index waited = 0;

  [[nodiscard]] bool is_due() const { return waited + 1 >= interval; }
  /// After each step, with the plan that ended it.
  void note_step(const Plan& plan, const DistributedSettings& settings, const Team& team);
};

}  // namespace lamina
