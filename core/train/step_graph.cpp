#include "train/step_graph.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "config/shell_word.hpp"
#include "layers/builtin.hpp"
#include "train/device_sampling.hpp"
#include "train/distributed/reconcile.hpp"

namespace lamina {
namespace {

ModelDescription at_any_size(ModelDescription description) {
  description.inputs = with_open_sizes(std::move(description.inputs));
  return description;
}

/// Whether a larger, round size would do. Networks that join a halved map to one that was not need that.
bool needs_round_sides(const Recipe& recipe, const Registry& registry, Shapes batch) {
  Shape& shape = batch[0];
  if (shape.size() != 4 || (shape[2] % 32 == 0 && shape[3] % 32 == 0)) return false;
  for (Index& side : std::span(shape).subspan(2)) side = round_up(side, 32);
  try {
    std::ignore = build_network(at_any_size(recipe.description), registry, batch);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Network build(const Recipe& recipe, const Registry& registry, const Shapes& batch,
              const NetworkOptions& options = {}) {
  try {
    return build_network(recipe.task->takes_any_size() ? at_any_size(recipe.description) : recipe.description,
                         registry, batch, options);
  } catch (const Error& error) {
    if (options.mode == Mode::training || !needs_round_sides(recipe, registry, batch)) throw;
    throw Error(error.fault(), fmt::format("{}\nThe input is {}; the model takes sides that are multiples of "
                                           "32. Give --size, or for open axes --fit letterbox",
                                           error.what(), shape_text(batch[0])));
  }
}

/// A layer whose running statistics are frozen uses them, as it does for inference.
Network build_for_training(const Recipe& recipe, const Registry& registry, const Shapes& batch,
                           const Sharing& sharing) {
  const TrainSettings& settings = recipe.train;
  NetworkOptions options{.mode = Mode::training,
                         .first_sample = sharing.seat.held_rows(sharing.samples).first,
                         .peers = sharing.peers()};
  bool learns = false;
  const std::vector<Parameter> parameters = build(recipe, registry, batch).parameters;
  for (const Parameter& parameter : parameters) {
    const bool frozen = settings.freeze.picks(parameter.name);
    if (frozen && !parameter.trainable) options.resting.insert(parameter.layer);
    learns = learns || (parameter.trainable && !frozen);
  }
  settings.freeze.check(parameters);
  for (const Multipliers& rule : settings.multipliers) rule.match.check(parameters);
  if (!learns && !settings.freeze.empty())
    recipe.fail({"train", "freeze"}, "\"freeze\" leaves nothing to train");
  if (!learns) recipe.fail({"model", "layers"}, "the model has no parameters to train");
  Network network = build(recipe, registry, batch, options);
  if (sharing.is_idle() && !sharing.pools_statistics()) network.graph.assignments.clear();
  return network;
}

Signature signature_of(const Network& network, const Shapes& batch) {
  Signature model{batch[0]};
  for (const NamedValue& output : network.outputs) model.outputs.push_back(output.value.shape);
  return model;
}

/// Takes out of the graph's outputs what the loss is a mean over, if it has said that.
std::optional<Value> take_loss_weight(Graph& graph) {
  const auto found = std::ranges::find(graph.outputs, loss_weight_name, &NamedValue::name);
  if (found == graph.outputs.end()) return {};
  Value weight = found->value;
  graph.outputs.erase(found);
  return weight;
}

/// The loss against the targets that are fed under a name.
Value emit_task_loss(Network& network, const Recipe& recipe, const Shapes& batch, const char* feed) {
  const Signature model = signature_of(network, batch);
  check_task(recipe, model);
  if (!recipe.train.loss)
    recipe.fail({"task"}, "outputs of this kind have no loss, so the model cannot be trained");
  try {
    return recipe.task->emit_loss(network.graph, *recipe.train.loss, model, network.outputs, feed);
  } catch (const Error& error) {
    recipe.fail({"train", "loss"}, error.what());
  }
}

Value emit_training_loss(Network& network, const Recipe& recipe, const Shapes& batch,
                         const Sharing& sharing) {
  Graph& graph = network.graph;
  const auto against = [&](const char* feed) {
    const Value mean = emit_task_loss(network, recipe, batch, feed);
    return sharing.own_part(graph, mean, take_loss_weight(graph));
  };
  Value loss = against(target_name);
  if (!recipe.data.mixes()) return loss;
  const Value share = graph.input(own_share_name, {});
  return map(graph, share * loss + (1 - share) * against(partner_target_name));
}

Value emit_mean_square(Network& network) {
  Expr total = 0;
  double count = 0;
  for (const NamedValue& output : network.outputs) {
    total = total + sum_all(network.graph, output.value * output.value);
    count += static_cast<double>(output.value.size());
  }
  return map(network.graph, total / count);
}

/// Makes the graph read the weights' average in the place of the weights.
void use_averages(Graph& graph, const TrainSettings& settings) {
  for (NamedValue& state : graph.states) {
    if (!settings.freeze.picks(state.name)) state.name = average_name(state.name);
  }
}

Calibration calibration_of(const Recipe& recipe, const Network& network) {
  Calibration calibration;
  for (const LayerSummary& layer : network.layers) {
    if (const auto range = recipe.ranges.find(layer.name); range != recipe.ranges.end())
      calibration.ranges[layer.output.id] = range->second;
  }
  if (recipe.ranges.empty()) {
    calibration.advice = fmt::format(
        "measure the ranges on a few typical pictures, and use the file that this writes. Add any option or "
        "override that "
        "changes the layers, the size or the normalisation, since ranges hold only for those:\n"
        "  lamina calibrate {}{} IMAGES... --out calibrated.safetensors",
        shell_word(recipe.config.origin.source),
        recipe.weights_file ? " --weights " + shell_word(*recipe.weights_file) : "");
  }
  return calibration;
}

Network build_inference(const Recipe& recipe, const Registry& registry, const Workload& workload) {
  if (const Shape& bare = workload.batch[0]; DeviceSampling::is_bare(recipe.data.preprocessing, bare)) {
    const DeviceSampling sampling(recipe.data.preprocessing);
    Workload sampled = workload;
    sampled.batch[0] = sampling.input_shape(bare);
    Network network = build_inference(recipe, registry, sampled);
    sampling.prepend(network.graph, bare);
    return network;
  }
  Network network = build(recipe, registry, workload.batch);
  Graph& graph = network.graph;
  graph.calibration = calibration_of(recipe, network);
  if (recipe.train.ema) use_averages(graph, recipe.train);
  for (std::size_t i = 0; i < network.outputs.size(); ++i)
    graph.output(output_name(i), network.outputs[i].value);
  if (workload.purpose == Purpose::predict || !recipe.train.loss) return network;
  graph.layer = loss_name;
  graph.output(loss_name, emit_task_loss(network, recipe, workload.batch, target_name));
  return network;
}

}  // namespace

std::string output_name(std::size_t index) { return "output_" + std::to_string(index); }

Network build_step(const Recipe& recipe, const Registry& registry, const Workload& workload,
                   const Turn& turn) {
  if (workload.mode() == Mode::inference) return build_inference(recipe, registry, workload);
  const Purpose purpose = workload.purpose;
  const Sharing sharing{turn, &recipe.distributed, workload.size()};
  const Shapes batch = turn.seat.held_shapes(workload.batch);
  if (purpose == Purpose::average || purpose == Purpose::reconcile) {
    Network network = build(recipe, registry, batch);
    emit_reconciliation(network, recipe.train, sharing, purpose == Purpose::reconcile);
    return network;
  }

  Network network = build_for_training(recipe, registry, batch, sharing);
  Graph& graph = network.graph;
  graph.layer = loss_name;
  const Value loss = purpose == Purpose::train_unlabelled
                         ? sharing.own_part(graph, emit_mean_square(network), {})
                         : emit_training_loss(network, recipe, batch, sharing);
  graph.output(loss_name, loss);
  if (purpose == Purpose::accumulate) {
    emit_accumulation(network, loss, recipe.train, sharing);
  } else {
    emit_updates(network, loss, recipe.train, sharing);
  }
  return network;
}

void check_task(const Recipe& recipe, const Signature& model) {
  if (const auto objection = recipe.task->objection(model)) recipe.fail({"task"}, *objection);
  const Index classes = recipe.task->target_form(model).classes;
  const std::vector<std::string>& names = recipe.data.classes;
  if (!names.empty() && std::ssize(names) != classes) {
    recipe.fail({"data", "classes"},
                fmt::format("\"classes\" has {} names, but the model has {} classes", names.size(), classes));
  }
}

Signature checked_signature(const Recipe& recipe, const Registry& registry, const Shapes& batch) {
  Signature model = signature_of(build(recipe, registry, batch), batch);
  check_task(recipe, model);
  return model;
}

SampleForm sample_form(const Recipe& recipe, const Registry& registry, const Shapes& batch) {
  const auto of_sample = [](const Shape& shape) { return Shape(shape.begin() + 1, shape.end()); };
  SampleForm form{of_sample(batch[0]), recipe.task->target_form(checked_signature(recipe, registry, batch))};
  std::transform(batch.begin() + 1, batch.end(), std::back_inserter(form.further_inputs), of_sample);
  return form;
}

}  // namespace lamina
