#pragma once

#include "train/benchmark.hpp"

namespace lamina {

/// A tensor on its way from a step, or from one of the graph's inputs.
struct Flow {
  Value value;                      ///< As its reader sees it.
  std::optional<std::size_t> step;  ///< Among the inspection's.
  std::string input;
};

struct InspectedStep : StepSummary {
  std::vector<std::string> layers;  ///< All whose work it does: several, for a fused group.
  std::vector<Flow> reads;          ///< Without weights, constants and what is hoisted.
  std::string read_layout;          ///< Of the largest of those.
  std::string source;               ///< For a transfer, the backend that it reads from.
  Index bytes = 0;                  ///< For a transfer, how much it moves.
};

struct Inspection {
  std::vector<ModelInput> inputs;
  Shapes batch;
  std::vector<LayerSummary> layers;
  Index parameters = 0;
  Index multiply_adds = 0;  ///< Of the batch's forward pass.
  Index memory_bytes = 0;
  Index texture_bytes = 0;  ///< The part of that which renderers keep in textures.
  DrawCost drawn;           ///< By all steps together.
  std::vector<InspectedStep> steps;
  std::vector<std::pair<std::string, Flow>> outputs;
};

/// Compiles the workload's plan, and neither allocates nor runs it.
[[nodiscard]] Inspection inspect(const Recipe& recipe, const Registry& registry, std::vector<Target> targets,
                                 const Workload& workload);

}  // namespace lamina
