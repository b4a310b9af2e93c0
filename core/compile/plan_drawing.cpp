#include "compile/passes.hpp"

namespace lamina {
namespace {

bool is_drawn_on(const Step& step, int target) {
  return step.target == target && (step.kernel || step.node.as<Reshape>() != nullptr);
}

Scene scene_on(Compilation& compilation, int target) {
  Scene scene{.calibration = compilation.graph.calibration};
  ReshapeRoots roots;
  Invariants invariants(compilation.graph);
  for (const Step& step : compilation.steps) {
    roots.note(step.node);
    if (compilation.can_hoist(step, invariants)) {
      for (const Value& output : step.node.outputs) scene.invariant.insert(output.id);
    }
    if (is_drawn_on(step, target)) {
      scene.nodes.push_back(step.node);
    } else {
      for (const Value& input : step.node.inputs) scene.exported.insert(roots(input));
    }
  }
  for (const Value* result : results_of(compilation.graph)) scene.exported.insert(roots(*result));
  return scene;
}

}  // namespace

void plan_drawing(Compilation& compilation) {
  for (int target = 0; target < std::ssize(compilation.targets); ++target) {
    auto* renderer = dynamic_cast<Renderer*>(compilation.targets[target].device.get());
    if (renderer == nullptr) continue;
    Drawing drawing = renderer->plan(scene_on(compilation, target));
    auto drawn = drawing.steps.begin();
    for (Step& step : compilation.steps) {
      if (!is_drawn_on(step, target)) continue;
      step.kernel = std::move(drawn->kernel);
      step.drawn = drawn++->cost;
    }
    compilation.in_textures.merge(drawing.in_textures);
    compilation.texture_bytes += drawing.texture_bytes;
  }
}

}  // namespace lamina
