#include "train/distributed/buckets.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "graph/flat.hpp"

namespace lamina {
namespace {

Index bytes_of(const Slope& slope) {
  return slope.factors ? 0 : byte_count(DType::f32, slope.gradient.size());
}

/// Below the lower bound a message's latency counts for more than its size, and above the upper one nothing
/// more is gained. The last bucket cannot be hidden, so towards the end each is about as large as all that
/// follow.
Index usual_bucket_bytes(Index total, Index following) {
  return std::min(std::clamp<Index>(total / 16, 64 << 10, 16 << 20), std::max<Index>(following, 16 << 10));
}

}  // namespace

std::vector<Bucket> in_buckets(const std::vector<Slope>& slopes, const DistributedSettings& settings) {
  Index total = 0;
  for (const Slope& slope : slopes) total += bytes_of(slope);
  Index following = total;
  std::vector<Bucket> buckets;
  Bucket open;
  Index bytes = 0;
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    if (slopes[i].factors) {
      buckets.push_back({slopes[i]});
    } else {
      open.push_back(slopes[i]);
      bytes += bytes_of(slopes[i]);
    }
    following -= bytes_of(slopes[i]);
    const Index enough = settings.bucket_bytes.value_or(usual_bucket_bytes(total, following));
    const bool closes = i + 1 == slopes.size() || (bytes >= enough && slopes[i + 1].layer != slopes[i].layer);
    if (!closes || open.empty()) continue;
    buckets.push_back(std::exchange(open, {}));
    bytes = 0;
  }
  return buckets;
}

std::string bucket_name(const Bucket& bucket) {
  const std::string& first = bucket.front().layer;
  return first == bucket.back().layer ? first : fmt::format("{}..{}", first, bucket.back().layer);
}

std::vector<Value> values_of(const Bucket& bucket, Value Slope::* member) {
  std::vector<Value> values(bucket.size());
  std::ranges::transform(bucket, values.begin(), member);
  return values;
}

void emit_early(Graph& graph, const std::function<void()>& emit) {
  std::vector<Node>& nodes = graph.nodes;
  const Index before = std::ssize(nodes);
  emit();
  if (std::ssize(nodes) == before) return;
  std::set<int> read;
  for (const Node& node : std::span(nodes).subspan(before)) {
    for (const Value& input : node.inputs) read.insert(input.id);
  }
  const auto comes_first = [&](const Node& node) {
    const auto* start = node.as<CollectiveStart>();
    return (start != nullptr && start->group != channel::statistics) ||
           std::ranges::any_of(node.outputs, [&](const Value& output) { return read.contains(output.id); });
  };
  const auto fresh = nodes.begin() + before;
  std::rotate(std::find_if(std::reverse_iterator(fresh), nodes.rend(), comes_first).base(), fresh,
              nodes.end());
}

Delivery all_reduce(Graph& graph, Bucket bucket, const Route& route) {
  const std::vector<Value> parts = values_of(bucket, &Slope::gradient);
  PendingCollective pending;
  graph.layer = bucket_name(bucket);
  emit_early(graph, [&] { pending = route.start(graph, flat_concat(graph, parts), Collective::all_reduce); });
  return [&graph, bucket = std::move(bucket), parts, pending]() mutable {
    graph.layer = bucket_name(bucket);
    const std::vector<Value> sums = flat_split(graph, Route::wait(graph, pending), parts);
    for (std::size_t i = 0; i < sums.size(); ++i) bucket[i].gradient = sums[i];
    return bucket;
  };
}

}  // namespace lamina
