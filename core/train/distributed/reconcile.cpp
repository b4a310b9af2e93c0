#include "train/distributed/reconcile.hpp"

#include <fmt/core.h>

#include "train/distributed/sharded.hpp"
#include "train/distributed/shards.hpp"
#include "train/updates.hpp"

namespace lamina {

void emit_reconciliation(Network& network, const TrainSettings& settings, const Sharing& sharing,
                         bool averages_too) {
  Graph& graph = network.graph;
  const int ranks = sharing.seat.ranks;
  graph.nodes.clear();
  const bool keeps_statistics_apart = !sharing.settings->global_statistics || sharing.seat.groups > 1;
  std::vector<Slope> sharded;
  std::vector<Slope> varied;
  for (const Parameter& parameter : network.parameters) {
    if (settings.freeze.picks(parameter.name)) continue;
    if (!parameter.trainable && keeps_statistics_apart && sharing.samples < ranks) {
      throw Error(Fault::usage,
                  fmt::format("a batch of {} leaves some of {} ranks with no samples for their own "
                              "statistics; use a larger train.batch, or fewer ranks",
                              sharing.samples, ranks));
    }
    const auto add = [&](const std::string& state, const std::string& shard) {
      const Value whole = graph.state(state, parameter.value.shape);
      const Slope tensor{
          .name = state, .layer = parameter.layer, .weight = whole, .gradient = whole, .state = shard};
      if (parameter.trainable && sharing.is_sharded()) sharded.push_back(tensor);
      if (!parameter.trainable || sharing.seat.groups > 1) varied.push_back(tensor);
    };
    add(parameter.name, shard_name(parameter.name));
    if (settings.ema && averages_too)
      add(average_name(parameter.name), average_name(shard_name(parameter.name)));
  }

  std::vector<std::pair<Delivery, double>> deliveries;
  for (Bucket& bucket : in_buckets(sharded, *sharing.settings))
    deliveries.emplace_back(all_gather(graph, std::move(bucket), ranks), 1);
  for (Bucket& bucket : in_buckets(varied, *sharing.settings))
    deliveries.emplace_back(all_reduce(graph, std::move(bucket), {channel::all_ranks, ranks}), ranks);
  for (const auto& [delivery, parts] : deliveries) {
    for (const Slope& tensor : delivery()) graph.assign(tensor.weight, map(graph, tensor.gradient / parts));
  }
}

}  // namespace lamina
