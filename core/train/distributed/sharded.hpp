#pragma once

#include "model/network.hpp"
#include "train/distributed/buckets.hpp"

namespace lamina {

/// Declares a state that is the rank's shard of a tensor such as `whole`.
[[nodiscard]] Value shard_of(Graph& graph, const std::string& state, const Value& whole, int ranks);

/// Gives its factors to each dense layer's slope for which they are fewer bytes to send than the gradient.
void choose_factors(const Network& network, std::vector<Slope>& slopes, const Sharing& sharing);

/// Starts to sum the bucket's gradients so that each rank gets those of its own shards. The slopes that are
/// delivered are those shards.
[[nodiscard]] Delivery reduce_scatter(Graph& graph, Bucket bucket, const Sharing& sharing);

/// Throws a usage error unless these nodes of an optimizer treat each element alone.
void require_elementwise(std::span<const Node> optimizer);

/// Starts to gather the shards that the slopes' `state`s name. They are delivered whole, as `gradient`s.
[[nodiscard]] Delivery all_gather(Graph& graph, Bucket bucket, int ranks);

/// Makes a finished graph gather the slopes' weights as it starts, and await each bucket just before its
/// first reader. With `keeps`, they are also stored whole for the other batches of the step.
void gather_weights_first(Graph& graph, std::vector<Slope> slopes, const Sharing& sharing, bool keeps);

}  // namespace lamina
