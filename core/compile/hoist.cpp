#include <algorithm>
#include <utility>

#include "compile/passes.hpp"

namespace lamina {
namespace {

/// Prepares a step's kernel and appends it, after the steps that pack its inputs.
void append_prepared(Compilation& compilation, Step step) {
  Resources resources = step.kernel ? step.kernel->prepare(step.node) : Resources{};
  if (resources.workspace_bytes > 0) {
    step.workspace = compilation.graph.new_value({resources.workspace_bytes}, DType::u8);
  }
  for (Packing& packing : resources.packings) {
    const Value packed = compilation.graph.new_value({packing.bytes}, DType::u8);
    step.packed[packing.input] = packed;
    append_prepared(compilation,
                    {.node = {Pack{}, {step.node.inputs[packing.input]}, {packed}, step.node.layer},
                     .target = step.target,
                     .kernel = std::move(packing.packer)});
  }
  compilation.steps.push_back(std::move(step));
}

}  // namespace

void hoist(Compilation& compilation, bool moves_steps) {
  for (Step& step : std::exchange(compilation.steps, {})) append_prepared(compilation, std::move(step));

  if (!moves_steps) return;
  Invariants invariants(compilation.graph);
  for (Step& step : compilation.steps) step.hoisted = compilation.can_hoist(step, invariants);
  std::ranges::stable_partition(compilation.steps, &Step::hoisted);
}

}  // namespace lamina
