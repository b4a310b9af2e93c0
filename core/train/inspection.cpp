#include "train/inspection.hpp"

#include "train/pinning.hpp"

namespace lamina {

Inspection inspect(const Recipe& recipe, const Registry& registry, std::vector<Target> targets,
                   const Workload& workload) {
  Network network = build_step(recipe, registry, workload);
  Engine engine(with_pins(std::move(targets), recipe.description));
  if (recipe.has_weights()) States(recipe, engine).begin(network, workload.mode());
  const std::unique_ptr<Plan> plan = engine.compile(std::move(network.graph), {.must_fit = false});

  Inspection inspection{.inputs = recipe.description.inputs,
                        .batch = workload.batch,
                        .layers = std::move(network.layers),
                        .memory_bytes = plan->memory_bytes(),
                        .steps = summarize(*plan)};
  // A reshape only gives storage another name.
  std::erase_if(inspection.steps, [](const StepSummary& step) { return step.op == "reshape"; });
  for (const LayerSummary& layer : inspection.layers) {
    inspection.parameters += layer.parameters;
    inspection.multiply_adds += layer.multiply_adds;
  }
  return inspection;
}

}  // namespace lamina
