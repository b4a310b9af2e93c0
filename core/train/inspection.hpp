#pragma once

#include "train/benchmark.hpp"

namespace lamina {

struct Inspection {
  std::vector<ModelInput> inputs;
  Shapes batch;
  std::vector<LayerSummary> layers;
  Index parameters = 0;
  Index multiply_adds = 0;  ///< Of the batch's forward pass.
  Index memory_bytes = 0;
  std::vector<StepSummary> steps;
};

/// Compiles the workload's plan, and neither allocates nor runs it.
[[nodiscard]] Inspection inspect(const Recipe& recipe, const Registry& registry, std::vector<Target> targets,
                                 const Workload& workload);

}  // namespace lamina
