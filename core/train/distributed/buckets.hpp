#pragma once

#include "train/distributed/sharing.hpp"
#include "train/distributed/slope.hpp"

namespace lamina {

using Bucket = std::vector<Slope>;

/// Cuts the slopes, in their order, into runs of whole layers that are worth a message. One with factors is
/// alone in its bucket.
[[nodiscard]] std::vector<Bucket> in_buckets(const std::vector<Slope>& slopes,
                                             const DistributedSettings& settings);
/// For the nodes that serve it, as in "conv2..conv1".
[[nodiscard]] std::string bucket_name(const Bucket& bucket);
[[nodiscard]] std::vector<Value> values_of(const Bucket& bucket, Value Slope::* member);

/// Moves the nodes that `emit` appends to the first place at which all that they read exists. They pass no
/// start of a collective of gradients, so that every rank starts those in the order in which they are
/// emitted.
void emit_early(Graph& graph, const std::function<void()>& emit);

/// The ranks that a sum is over, and the type that it travels in.
struct Route {
  int channel = 0;
  int ranks = 1;
  DType wire = DType::f32;

  [[nodiscard]] PendingCollective start(Graph& graph, const Value& x, Collective kind) const {
    return start_collective(graph, cast(graph, x, wire), {.kind = kind, .group = channel}, ranks);
  }
  [[nodiscard]] static Value wait(Graph& graph, const PendingCollective& pending) {
    return cast(graph, wait_collective(graph, pending), DType::f32);
  }
};

/// Starts an all-reduce of the bucket's gradients as soon as the last of them exists.
[[nodiscard]] Delivery all_reduce(Graph& graph, Bucket bucket, const Route& route);

}  // namespace lamina
