#include "train/updates.hpp"

#include <utility>

#include "graph/flat.hpp"
#include "train/distributed/lazy.hpp"
#include "train/distributed/sharded.hpp"
#include "train/distributed/shards.hpp"

namespace lamina {
namespace {

constexpr std::string_view sum_suffix = ":gradient_sum";

/// Nothing is emitted for frozen tensors, or for the layers before the first that is not.
std::vector<Slope> emit_gradients(Network& network, const Value& loss, const TrainSettings& settings) {
  std::vector<Slope> slopes;
  std::vector<Value> weights;
  for (const Parameter& parameter : network.parameters) {
    if (!parameter.trainable || settings.freeze.picks(parameter.name)) continue;
    slopes.push_back({parameter.name, parameter.layer, parameter.value});
    weights.push_back(parameter.value);
  }
  const std::vector<Value> found = gradients(network.graph, loss, weights);
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i].gradient = found[i];
  return slopes;
}

Value gradient_sum(Graph& graph, const Slope& slope) {
  return graph.state(std::string(slope.name).append(sum_suffix), slope.weight.shape);
}

/// Makes the gradient that of the rank's own samples of the step so far.
void complete(Graph& graph, Slope& slope, const TrainSettings& settings, const Sharing& sharing) {
  graph.layer = slope.name;
  emit_early(graph, [&] {
    if (sharing.is_idle()) slope.gradient = muted(graph, slope.gradient);
    if (settings.accumulate > 1)
      slope.gradient =
          map(graph, gradient_sum(graph, slope) + slope.gradient * graph.input(batch_share_name, {}));
  });
}

/// Starts to sum the gradients over the rank's group, in the order in which they come to exist.
std::vector<Delivery> start_sums(Graph& graph, const std::vector<Slope>& slopes, const Sharing& sharing) {
  const Route route{channel::gradients, sharing.seat.group_size(), sharing.settings->wire};
  if (route.ranks == 1) return {[slopes] { return slopes; }};
  std::vector<Delivery> deliveries;
  for (Bucket& bucket : in_buckets({slopes.rbegin(), slopes.rend()}, *sharing.settings)) {
    deliveries.push_back(sharing.is_sharded() ? reduce_scatter(graph, std::move(bucket), sharing)
                                              : all_reduce(graph, std::move(bucket), route));
  }
  return deliveries;
}

/// As PyTorch's `clip_grad_norm_` does.
void clip_norm(Graph& graph, std::span<Slope> slopes, double most, const Sharing& sharing) {
  graph.layer = "clip_norm";
  // One addition a node, since a GPU kernel takes only a few operands.
  Expr squares = 0;
  for (const Slope& slope : slopes)
    squares = map(graph, squares + sum_all(graph, slope.gradient * slope.gradient));
  if (sharing.is_sharded())
    squares = Peers{sharing.seat.ranks, channel::statistics}.sum(graph, {map(graph, squares)})[0];
  const Value factor = map(graph, min(most / (sqrt(squares) + 1e-6), 1));
  for (Slope& slope : slopes) slope.gradient = map(graph, slope.gradient * factor);
}

void emit_optimizer(Graph& graph, const Slope& slope, const TrainSettings& settings) {
  graph.layer = slope.name;
  Update update{graph, slope.state, slope.weight, slope.gradient, graph.input(learning_rate_name, {})};
  update.cohort = slope.cohort;
  if (const auto most = settings.clip_value)
    update.gradient = map(graph, min(max(slope.gradient, -*most), *most));
  double rate_multiplier = 1;
  for (const Multipliers& rule : settings.multipliers) {
    if (!rule.match.picks(slope.name)) continue;
    rate_multiplier = rule.rate.value_or(rate_multiplier);
    update.decay_multiplier = rule.decay.value_or(update.decay_multiplier);
  }
  if (rate_multiplier != 1) update.learning_rate = map(graph, update.learning_rate * rate_multiplier);
  const std::size_t first_node = graph.nodes.size();
  settings.optimizer->emit(update);
  if (slope.state != slope.name) require_elementwise(std::span(graph.nodes).subspan(first_node));
}

void emit_averages(Network& network, const TrainSettings& settings, const Sharing& sharing) {
  Graph& graph = network.graph;
  for (const Parameter& parameter : network.parameters) {
    if (settings.freeze.picks(parameter.name)) continue;
    graph.layer = parameter.name;
    const bool sharded = parameter.trainable && sharing.is_sharded();
    const std::string state = sharded ? shard_name(parameter.name) : parameter.name;
    const Value weight =
        sharded ? shard_of(graph, state, parameter.value, sharing.seat.ranks) : parameter.value;
    const Value average = graph.state(average_name(state), weight.shape);
    graph.assign(average, map(graph, average + (graph.latest(weight) - average) *
                                                   graph.input(average_share_name, {})));
  }
}

}  // namespace

std::string average_name(const std::string& tensor) { return tensor + ":average"; }

bool is_gradient_sum(const std::string& state) { return state.ends_with(sum_suffix); }

void emit_accumulation(Network& network, const Value& loss, const TrainSettings& settings,
                       const Sharing& sharing) {
  Graph& graph = network.graph;
  std::vector<Slope> slopes = emit_gradients(network, loss, settings);
  for (Slope& slope : slopes) {
    complete(graph, slope, settings, sharing);
    graph.assign(gradient_sum(graph, slope), slope.gradient);
  }
  if (sharing.is_sharded() && sharing.opens_step) gather_weights_first(graph, slopes, sharing, true);
}

void emit_updates(Network& network, const Value& loss, const TrainSettings& settings,
                  const Sharing& sharing) {
  Graph& graph = network.graph;
  std::vector<Slope> own = emit_gradients(network, loss, settings);
  if (sharing.is_sharded() && settings.accumulate == 1) choose_factors(network, own, sharing);
  for (Slope& slope : own) {
    complete(graph, slope, settings, sharing);
    if (settings.accumulate > 1) graph.assign(gradient_sum(graph, slope), map(graph, 0, slope.weight.shape));
  }
  if (sharing.settings->strategy == Strategy::lazy) hold_back(graph, own, sharing);

  // A bucket is awaited just before its update, unless the norm of all must be known first.
  std::vector<Slope> arrived;
  const auto update_arrived = [&] {
    for (const Slope& slope : std::exchange(arrived, {})) emit_optimizer(graph, slope, settings);
  };
  for (const Delivery& delivery : start_sums(graph, own, sharing)) {
    std::ranges::move(delivery(), std::back_inserter(arrived));
    measure_probes(graph, arrived);
    if (!settings.clip_norm) update_arrived();
  }
  if (settings.clip_norm) clip_norm(graph, arrived, *settings.clip_norm, sharing);
  update_arrived();
  if (settings.ema) emit_averages(network, settings, sharing);
  if (sharing.is_sharded() && sharing.opens_step) gather_weights_first(graph, own, sharing, false);
}

}  // namespace lamina
