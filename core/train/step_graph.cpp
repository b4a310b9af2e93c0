#include "train/step_graph.hpp"

#include <fmt/core.h>

namespace lamina {
namespace {

std::vector<Shape> output_shapes(const Network& network) {
  std::vector<Shape> shapes;
  shapes.reserve(network.outputs.size());
  for (const NamedValue& output : network.outputs) shapes.push_back(output.value.shape);
  return shapes;
}

Value emit_task_loss(Network& network, const Recipe& recipe) {
  check_task(recipe, output_shapes(network));
  try {
    return recipe.task().emit_loss(network.graph, *recipe.train.loss, network.outputs);
  } catch (const Error& error) {
    recipe.fail({"train", "loss"}, error.what());
  }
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

void emit_updates(Network& network, const Value& loss, const Recipe& recipe) {
  std::vector<std::string> names;
  std::vector<Value> weights;
  for (const Parameter& parameter : network.parameters) {
    if (!parameter.trainable) continue;
    names.push_back(parameter.name);
    weights.push_back(parameter.value);
  }
  if (weights.empty()) recipe.fail({"model", "layers"}, "the model has no parameters to train");

  Graph& graph = network.graph;
  const std::vector<Value> slopes = gradients(graph, loss, weights);
  const Value rate = graph.input(learning_rate_name, {});
  for (std::size_t i = 0; i < weights.size(); ++i) {
    graph.layer = names[i];
    recipe.train.optimizer->emit({graph, names[i], weights[i], slopes[i], rate});
  }
}

}  // namespace

std::string output_name(std::size_t index) { return "output_" + std::to_string(index); }

Network build_step(const Recipe& recipe, const Registry& registry, const Shape& batch, Purpose purpose) {
  const bool trains = mode_for(purpose) == Mode::training;
  Network network = build_network(recipe.description, registry, batch, mode_for(purpose));
  Graph& graph = network.graph;
  if (!trains) {
    for (std::size_t i = 0; i < network.outputs.size(); ++i) {
      graph.output(output_name(i), network.outputs[i].value);
    }
  }
  if (purpose == Purpose::predict) return network;

  graph.layer = loss_name;
  const Value loss =
      purpose == Purpose::train_unlabelled ? emit_mean_square(network) : emit_task_loss(network, recipe);
  graph.output(loss_name, loss);
  if (trains) emit_updates(network, loss, recipe);
  return network;
}

void check_task(const Recipe& recipe, std::span<const Shape> outputs) {
  if (const auto objection = recipe.task().objection(outputs)) recipe.fail({"task"}, *objection);
  const Index classes = recipe.task().target_form(outputs).classes;
  if (!recipe.classes.empty() && std::ssize(recipe.classes) != classes) {
    recipe.fail({"data", "classes"}, fmt::format("\"classes\" has {} names, but the model has {} classes",
                                                 recipe.classes.size(), classes));
  }
}

SampleForm sample_form(const Recipe& recipe, const Registry& registry, const Shape& batch) {
  const std::vector<Shape> outputs =
      output_shapes(build_network(recipe.description, registry, batch, Mode::inference));
  check_task(recipe, outputs);
  return {{batch.begin() + 1, batch.end()}, recipe.task().target_form(outputs)};
}

}  // namespace lamina
