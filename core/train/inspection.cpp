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

/// The target that holds each value, by id. A source lies with the step that reads it in place.
std::map<int, std::string> homes_of(std::span<const Node> nodes, std::span<const StepSummary> steps) {
  std::map<int, std::string> homes;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const Value& output : nodes[i].outputs) homes[output.id] = steps[i].backend;
    if (nodes[i].as<Transfer>() != nullptr) continue;
    for (const Value& input : nodes[i].inputs) homes.try_emplace(input.id, steps[i].backend);
  }
  return homes;
}

/// Follows tensors from step to step.
class Flows {
 public:
  explicit Flows(const Graph& graph) {
    for (const auto& [name, value] : graph.inputs) flows_[value.id] = {.value = value, .input = name};
  }

  /// Those of the values that come from an input, or from a step that runs every time.
  [[nodiscard]] std::vector<Flow> of(std::span<const Value> values) const {
    std::vector<Flow> found;
    for (const Value& value : values) {
      if (const auto flow = flows_.find(value.id); flow != flows_.end())
        found.push_back({value, flow->second.step, flow->second.input});
    }
    return found;
  }

  /// A reshape only gives storage another name.
  void note_reshape(const Node& node) {
    for (const Flow& flow : of(node.inputs)) flows_[node.outputs[0].id] = flow;
  }

  void note_step(const Node& node, std::size_t step) {
    for (const Value& output : node.outputs) flows_[output.id] = {output, step};
    // The compiler's last copy of an output, into the plain layout, belongs to no layer.
    if (node.layer.empty() && node.as<Copy>() != nullptr) flows_[node.inputs[0].id] = {node.outputs[0], step};
  }

 private:
  std::map<int, Flow> flows_;
};

void add_steps(Inspection& inspection, const Graph& graph, const Plan& plan) {
  std::vector<Node> nodes;
  for (StepReport& step : plan.steps()) nodes.push_back(std::move(step.node));
  const std::vector<Piece> pieces = pieces_of(graph, nodes);
  const std::vector<StepSummary> summaries = summarize(plan);
  std::map<int, std::string> homes = homes_of(nodes, summaries);

  Flows flows(graph);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    if (node.as<Reshape>() != nullptr) {
      flows.note_reshape(node);
      continue;
    }
    InspectedStep step{summaries[i], layers_in(pieces[i], graph, node), flows.of(node.inputs)};
    if (!step.reads.empty()) {
      const auto size = [](const Flow& flow) { return flow.value.size(); };
      step.read_layout = layout_name(std::ranges::max(step.reads, {}, size).value.layout);
    }
    if (node.as<Transfer>() != nullptr) {
      step.source = homes[node.inputs[0].id];
      step.bytes = storage_bytes(node.outputs[0]);
    }
    if (!step.hoisted) {
      flows.note_step(node, inspection.steps.size());
      inspection.drawn.passes += step.drawn.passes;
      inspection.drawn.texel_fetches += step.drawn.texel_fetches;
    }
    inspection.steps.push_back(std::move(step));
  }
  for (const auto& [name, value] : graph.outputs) {
    for (const Flow& flow : flows.of({&value, 1})) inspection.outputs.emplace_back(name, flow);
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
                        .memory_bytes = plan->memory_bytes(),
                        .texture_bytes = plan->texture_bytes()};
  add_steps(inspection, network.graph, *plan);
  for (const LayerSummary& layer : inspection.layers) {
    inspection.parameters += layer.parameters;
    inspection.multiply_adds += layer.multiply_adds;
  }
  return inspection;
}

}  // namespace lamina
