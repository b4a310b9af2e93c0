#pragma once

#include <lamina/layer.hpp>

#include "train/distributed/crew.hpp"
#include "train/distributed/settings.hpp"

namespace lamina {

/// What sets apart the plans for batches of one shape and purpose.
struct Turn {
  Seat seat;
  bool opens_step = true;    ///< Under `sharded`, the first batch of a step gathers the weights.
  bool updates_lazy = true;  ///< Under `lazy`, whether the lazy layers' turn has come.

  bool operator==(const Turn&) const = default;
};

/// How one rank takes part in a training batch.
struct Sharing : Turn {
  const DistributedSettings* settings = nullptr;
  Index samples = 0;  ///< On all ranks.

  [[nodiscard]] bool is_idle() const { return seat.rows(samples).count == 0; }
  [[nodiscard]] bool is_sharded() const { return settings->strategy == Strategy::sharded && seat.ranks > 1; }
  /// Whether batch statistics are over the samples of its whole group.
  [[nodiscard]] bool pools_statistics() const {
    return settings->global_statistics && seat.group_rows(samples) > 0;
  }

  [[nodiscard]] Peers peers() const;
  /// Turns the mean loss of the rank's samples into its part of its group's loss. `weight` is what that mean
  /// is over, if not the samples. Each sample counts the same, however the batch falls among the groups.
  [[nodiscard]] Value own_part(Graph& graph, const Value& loss, const std::optional<Value>& weight) const;
};

}  // namespace lamina
