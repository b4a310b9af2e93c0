#pragma once

#include "graph/lazy_tensor.hpp"
#include "runtime/team.hpp"

namespace lamina {

/// Makes the states that the ranks hold differently the same on all, for a checkpoint: the sum for a lazy
/// layer's gradients, and otherwise the mean. The first rank gets each rank's own copy back, under a name of
/// its own, so that as many ranks can resume to the same bits.
[[nodiscard]] LazyTensors combine_copies(LazyTensors& states, const Team& team);

/// Takes the ranks' own copies out of a checkpoint's tensors. If `same_ranks` wrote it, returns those that
/// are this rank's, by the names of their states; otherwise the first rank alone keeps the sums.
[[nodiscard]] LazyTensors take_own_copies(LazyTensors& saved, int rank, bool same_ranks);

/// Equal for equal contents, within one build of the program.
[[nodiscard]] std::size_t checksum(const LazyTensors& tensors);

}  // namespace lamina
