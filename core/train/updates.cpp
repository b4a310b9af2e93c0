#include "train/updates.hpp"

namespace lamina {
namespace {

constexpr std::string_view sum_suffix = ":gradient_sum";

/// A tensor that is being trained.
struct Slope {
  std::string name;
  Value weight;
  Value gradient;
};

/// Nothing is emitted for frozen tensors, or for the layers before the first that is not.
std::vector<Slope> emit_gradients(Network& network, const Value& loss, const TrainSettings& settings) {
  std::vector<Slope> slopes;
  std::vector<Value> weights;
  for (const Parameter& parameter : network.parameters) {
    if (!parameter.trainable || settings.freeze.picks(parameter.name)) continue;
    slopes.push_back({parameter.name, parameter.value});
    weights.push_back(parameter.value);
  }
  const std::vector<Value> found = gradients(network.graph, loss, weights);
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i].gradient = found[i];
  return slopes;
}

Value gradient_sum(Graph& graph, const Slope& slope) {
  return graph.state(std::string(slope.name).append(sum_suffix), slope.weight.shape);
}

Value with_earlier_batches(Graph& graph, const Slope& slope) {
  graph.layer = slope.name;
  return map(graph, gradient_sum(graph, slope) + slope.gradient * graph.input(batch_share_name, {}));
}

/// As PyTorch's `clip_grad_norm_` does.
void clip_norm(Graph& graph, std::span<Slope> slopes, double most) {
  graph.layer = "clip_norm";
  // One addition a node, since a GPU kernel takes only a few operands.
  Expr squares = 0;
  for (const Slope& slope : slopes)
    squares = map(graph, squares + sum_all(graph, slope.gradient * slope.gradient));
  const Value factor = map(graph, min(most / (sqrt(squares) + 1e-6), 1));
  for (Slope& slope : slopes) slope.gradient = map(graph, slope.gradient * factor);
}

void emit_optimizer(Graph& graph, const Slope& slope, const TrainSettings& settings) {
  graph.layer = slope.name;
  Update update{graph, slope.name, slope.weight, slope.gradient, graph.input(learning_rate_name, {})};
  if (const auto most = settings.clip_value)
    update.gradient = map(graph, min(max(slope.gradient, -*most), *most));
  double rate_multiplier = 1;
  for (const Multipliers& rule : settings.multipliers) {
    if (!rule.match.picks(slope.name)) continue;
    rate_multiplier = rule.rate.value_or(rate_multiplier);
    update.decay_multiplier = rule.decay.value_or(update.decay_multiplier);
  }
  if (rate_multiplier != 1) update.learning_rate = map(graph, update.learning_rate * rate_multiplier);
  settings.optimizer->emit(update);
}

void emit_averages(Network& network, const TrainSettings& settings) {
  Graph& graph = network.graph;
  for (const Parameter& parameter : network.parameters) {
    if (settings.freeze.picks(parameter.name)) continue;
    graph.layer = parameter.name;
    const Value average = graph.state(average_name(parameter.name), parameter.value.shape);
    graph.assign(average, map(graph, average + (graph.latest(parameter.value) - average) *
                                                   graph.input(average_share_name, {})));
  }
}

}  // namespace

std::string average_name(const std::string& tensor) { return tensor + ":average"; }

bool is_gradient_sum(const std::string& state) { return state.ends_with(sum_suffix); }

void emit_accumulation(Network& network, const Value& loss, const TrainSettings& settings) {
  Graph& graph = network.graph;
  for (const Slope& slope : emit_gradients(network, loss, settings)) {
    graph.assign(gradient_sum(graph, slope), with_earlier_batches(graph, slope));
  }
}

void emit_updates(Network& network, const Value& loss, const TrainSettings& settings) {
  Graph& graph = network.graph;
  std::vector<Slope> slopes = emit_gradients(network, loss, settings);
  if (settings.accumulate > 1) {
    for (Slope& slope : slopes) {
      slope.gradient = with_earlier_batches(graph, slope);
      graph.assign(gradient_sum(graph, slope), map(graph, 0, slope.weight.shape));
    }
  }
  if (settings.clip_norm) clip_norm(graph, slopes, *settings.clip_norm);
  for (const Slope& slope : slopes) emit_optimizer(graph, slope, settings);
  if (settings.ema) emit_averages(network, settings);
}

}  // namespace lamina
