#include "train/inspection.hpp"

#include <algorithm>

#include "compile/passes.hpp"
#include "compile/pieces.hpp"
#include "train/pinning.hpp"

namespace lamina {
namespace {

std::vector<std::string> layers_in(const Piece& piece, const Graph& graph, const Node& step) {
  std::vector<std::string> layers;
  for (const std::size_t at : piece.nodes) {
    const Node& node = graph.nodes[at];
    // A convolution with folded weights may have run in a step of its own.
    if (multiply_adds(node) > 0 && std::ranges::count(parts_of(step), node.layer, &Node::layer) == 0)
      continue;
    if (std::ranges::count(layers, node.layer) == 0) layers.push_back(node.layer);
  }
  if (layers.empty() && !step.layer.empty()) layers.push_back(step.layer);
  return layers;
}

/// Lists the plan's steps, and follows the tensors between them.
void add_steps(Inspection& inspection, const Graph& graph, const Plan& plan) {
  std::vector<Node> nodes;
  for (StepReport& step : plan.steps()) nodes.push_back(std::move(step.node));
  const std::vector<Piece> pieces = pieces_of(graph, nodes);
  const std::vector<StepSummary> summaries = summarize(plan);

  std::map<int, Flow> flows;
  // A source lies where it is first read.
  std::map<int, std::string> homes;
  for (const auto& [name, value] : graph.inputs) flows[value.id] = {.value = value, .input = name};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    InspectedStep step{summaries[i], layers_in(pieces[i], graph, node)};
    for (const Value& input : node.inputs) {
      if (node.as<Transfer>() == nullptr) homes.try_emplace(input.id, step.backend);
      if (const auto flow = flows.find(input.id); flow != flows.end())
        step.reads.push_back({input, flow->second.step, flow->second.input});
    }
    for (const Value& output : node.outputs) homes[output.id] = step.backend;
    // A reshape only gives storage another name.
    if (node.as<Reshape>() != nullptr) {
      if (!step.reads.empty())
        flows[node.outputs[0].id] = {node.outputs[0], step.reads[0].step, step.reads[0].input};
      continue;
    }
    for (const Value& output : step.hoisted ? std::span<const Value>() : node.outputs)
      flows[output.id] = {output, inspection.steps.size()};
    // The compiler's last copy of an output, into the plain layout, belongs to no layer.
    if (node.layer.empty() && node.as<Copy>() != nullptr)
      flows[node.inputs[0].id] = flows[node.outputs[0].id];
    if (!step.reads.empty()) {
      const auto size = [](const Flow& flow) { return flow.value.size(); };
      step.read_layout = layout_name(std::ranges::max(step.reads, {}, size).value.layout);
    }
    inspection.steps.push_back(std::move(step));
  }

  auto step = inspection.steps.begin();
  for (const Node& node : nodes) {
    if (node.as<Transfer>() != nullptr) {
      step->source = homes[node.inputs[0].id];
      step->bytes = storage_bytes(node.outputs[0]);
    }
    if (node.as<Reshape>() == nullptr) ++step;
  }
  for (const auto& [name, value] : graph.outputs) {
    if (flows.contains(value.id)) inspection.outputs.emplace_back(name, flows.at(value.id));
  }
}

}  // namespace

Inspection inspect(const Recipe& recipe, const Registry& registry, std::vector<Target> targets,
                   const Workload& workload) {
  Network network = build_step(recipe, registry, workload);
  Engine engine(with_pins(std::move(targets), recipe.description));
  if (recipe.has_weights()) States(recipe, engine).begin(network, workload.mode());
  simplify(network.graph);
  const std::unique_ptr<Plan> plan = engine.compile(network.graph, {.must_fit = false});

  Inspection inspection{.inputs = recipe.description.inputs,
                        .batch = workload.batch,
                        .layers = std::move(network.layers),
                        .memory_bytes = plan->memory_bytes()};
  add_steps(inspection, network.graph, *plan);
  for (const LayerSummary& layer : inspection.layers) {
    inspection.parameters += layer.parameters;
    inspection.multiply_adds += layer.multiply_adds;
  }
  return inspection;
}

}  // namespace lamina
