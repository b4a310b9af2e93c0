#include "train/distributed/sharded.hpp"

#include <algorithm>
#include <utility>

#include "graph/flat.hpp"
#include "train/distributed/shards.hpp"

namespace lamina {
namespace {

/// The rows of a rank that has the most samples, for a matrix that has this many on this rank.
Index most_rows(const Value& matrix, const Sharing& sharing) {
  return matrix.shape[0] / sharing.seat.held_rows(sharing.samples).count *
         sharing.seat.most_rows(sharing.samples);
}

std::optional<Factors> factors_of(const Graph& graph, const Value& gradient) {
  const auto maker =
      std::ranges::find_if(graph.nodes, [&](const Node& node) { return node.outputs[0] == gradient; });
  if (maker == graph.nodes.end() || maker->op != Op(Matmul{.transpose_a = true})) return {};
  return Factors{maker->inputs[0], maker->inputs[1]};
}

Slope as_shard(Graph& graph, Slope slope, const Value& gradient, int ranks) {
  slope.state = shard_name(slope.name);
  slope.weight = shard_of(graph, slope.state, slope.weight, ranks);
  slope.gradient = reshape(graph, gradient, slope.weight.shape);
  return slope;
}

/// Each rank gets its slice of the inputs' features and all the errors, for all samples. Their product is its
/// shard of the summed gradient. Rows of zeros make the ranks' parts equal.
Delivery exchange_factors(Graph& graph, const Slope& slope, const Factors& factors, const Sharing& sharing) {
  const Route route{channel::gradients, sharing.seat.ranks};
  const Index rows = most_rows(factors.inputs, sharing);
  const auto filled = [&](const Value& x) {
    const Value own = sharing.is_idle() ? muted(graph, x) : x;
    return rows == x.shape[0] ? own : pad(graph, own, {0, 0}, {rows - x.shape[0], 0});
  };
  PendingCollective inputs;
  PendingCollective errors;
  emit_early(graph, [&] {
    errors = route.start(graph, filled(factors.errors), Collective::all_gather);
    const Value own = filled(factors.inputs);
    inputs = route.start(graph, Shards(own.shape, route.ranks).cut(graph, own), Collective::all_to_all);
  });
  return [=, &graph] {
    graph.layer = slope.layer;
    const Value all_errors = Route::wait(graph, errors);
    const Value features =
        reshape(graph, Route::wait(graph, inputs), {route.ranks * rows, inputs.shape[1] / rows});
    return std::vector{
        as_shard(graph, slope, matmul(graph, all_errors, features, {.transpose_a = true}), route.ranks)};
  };
}

/// Cuts [rows, all the shards' sizes] into [rows, size] for each of the bucket's tensors.
std::vector<Value> split_columns(Graph& graph, const Value& joined, const Bucket& bucket, int ranks) {
  std::vector<Value> parts;
  Index first = 0;
  for (const Slope& slope : bucket) {
    const Index size = Shards(slope.weight.shape, ranks).size();
    parts.push_back(bucket.size() == 1 ? joined : slice(graph, joined, 1, first, size));
    first += size;
  }
  return parts;
}

Value join_columns(Graph& graph, const std::vector<Value>& parts) {
  return parts.size() == 1 ? parts[0] : concat(graph, parts, 1);
}

/// Puts the nodes of a graph back, with the waits for its weights among them.
class WeightArrivals {
 public:
  WeightArrivals(Graph& graph, const std::vector<Bucket>& buckets, int ranks, bool keeps)
      : graph_(graph), nodes_(std::exchange(graph.nodes, {})), keeps_(keeps) {
    for (const Bucket& bucket : buckets) {
      for (const Slope& slope : bucket) buckets_[slope.weight.id] = deliveries_.size();
      deliveries_.push_back(all_gather(graph, bucket, ranks));
    }
  }

  void run() {
    for (const Node& node : nodes_) {
      for (const Value& input : node.inputs) {
        if (const auto bucket = buckets_.find(input.id); bucket != buckets_.end()) await(bucket->second);
      }
      if (!reshapes_a_weight(node)) graph_.nodes.push_back(node);
    }
    for (std::size_t bucket = 0; bucket < deliveries_.size(); ++bucket) await(bucket);
  }

 private:
  [[nodiscard]] bool reshapes_a_weight(const Node& node) const {
    return node.as<Reshape>() != nullptr && buckets_.contains(node.inputs[0].id);
  }

  /// The value that stood for the state now stands for the gathered tensor, so no reader needs to change.
  void await(std::size_t bucket) {
    if (!deliveries_[bucket]) return;
    for (const Slope& slope : std::exchange(deliveries_[bucket], {})()) {
      graph_.nodes.push_back({Reshape{}, {slope.gradient}, {slope.weight}, slope.layer});
      Value& state = std::ranges::find(graph_.states, slope.weight, &NamedValue::value)->value;
      state = graph_.new_value(slope.weight.shape);
      if (keeps_) graph_.assign(state, slope.weight);
      // A bias joins its convolution's kernel only if it is ready before that starts.
      std::ranges::copy_if(nodes_, std::back_inserter(graph_.nodes), [&](const Node& node) {
        return reshapes_a_weight(node) && node.inputs[0] == slope.weight;
      });
    }
  }

  Graph& graph_;
  std::vector<Node> nodes_;
  bool keeps_;
  std::map<int, std::size_t> buckets_;  ///< By the id of a weight.
  std::vector<Delivery> deliveries_;    ///< Empty once they have been awaited.
};

}  // namespace

Value shard_of(Graph& graph, const std::string& state, const Value& whole, int ranks) {
  return graph.state(state, Shards(whole.shape, ranks).shape());
}

void choose_factors(const Network& network, std::vector<Slope>& slopes, const Sharing& sharing) {
  const Index held = sharing.seat.held_rows(sharing.samples).count;
  for (Slope& slope : slopes) {
    if (std::ranges::find(network.layers, slope.layer, &LayerSummary::name)->type != "dense") continue;
    const std::optional<Factors> factors = factors_of(network.graph, slope.gradient);
    if (!factors || factors->inputs.shape[0] % held != 0) continue;
    const Index per_row = factors->inputs.shape[1] + sharing.seat.ranks * factors->errors.shape[1];
    if (byte_count(DType::f32, most_rows(factors->inputs, sharing) * per_row) <
        byte_count(sharing.settings->wire, slope.weight.size()))
      slope.factors = factors;
  }
}

Delivery reduce_scatter(Graph& graph, Bucket bucket, const Sharing& sharing) {
  graph.layer = bucket_name(bucket);
  if (const auto& factors = bucket[0].factors) return exchange_factors(graph, bucket[0], *factors, sharing);
  const int ranks = sharing.seat.ranks;
  PendingCollective pending;
  emit_early(graph, [&] {
    std::vector<Value> parts;
    for (const Slope& slope : bucket)
      parts.push_back(Shards(slope.weight.shape, ranks).cut(graph, slope.gradient));
    pending = Route{channel::gradients, ranks, sharing.settings->wire}.start(
        graph, join_columns(graph, parts), Collective::reduce_scatter);
  });
  return [&graph, bucket = std::move(bucket), pending, ranks]() mutable {
    graph.layer = bucket_name(bucket);
    const std::vector<Value> sums = split_columns(graph, Route::wait(graph, pending), bucket, ranks);
    for (std::size_t i = 0; i < sums.size(); ++i) bucket[i] = as_shard(graph, bucket[i], sums[i], ranks);
    return bucket;
  };
}

void require_elementwise(std::span<const Node> optimizer) {
  for (const Node& node : optimizer) {
    if (const auto* formula = node.as<Map>(); formula != nullptr && !formula->reduces()) continue;
    throw Error(Fault::usage,
                "the strategy sharded gives each rank a part of each tensor, but this optimizer "
                "needs them whole; use the strategy allreduce");
  }
}

Delivery all_gather(Graph& graph, Bucket bucket, int ranks) {
  graph.layer = bucket_name(bucket);
  std::vector<Value> parts;
  for (const Slope& slope : bucket) {
    const Value shard = shard_of(graph, slope.state, slope.weight, ranks);
    parts.push_back(reshape(graph, shard, {1, shard.size()}));
  }
  const PendingCollective pending =
      Route{channel::gradients, ranks}.start(graph, join_columns(graph, parts), Collective::all_gather);
  return [&graph, bucket = std::move(bucket), pending, ranks]() mutable {
    graph.layer = bucket_name(bucket);
    const std::vector<Value> shards = split_columns(graph, Route::wait(graph, pending), bucket, ranks);
    for (std::size_t i = 0; i < shards.size(); ++i)
      bucket[i].gradient = Shards(bucket[i].weight.shape, ranks).join(graph, shards[i]);
    return bucket;
  };
}

void gather_weights_first(Graph& graph, std::vector<Slope> slopes, const Sharing& sharing, bool keeps) {
  for (Slope& slope : slopes) {
    slope.state = shard_name(slope.name);
    slope.factors.reset();
  }
  // Here it is the first bucket that cannot be hidden.
  std::vector<Bucket> buckets = in_buckets({slopes.rbegin(), slopes.rend()}, *sharing.settings);
  std::ranges::reverse(buckets);
  WeightArrivals(graph, buckets, sharing.seat.ranks, keeps).run();
}

}  // namespace lamina
