#include <algorithm>
#include <utility>

#include <lamina/builder.hpp>

#include "compile/passes.hpp"
#include "graph/formulas.hpp"

namespace lamina {
namespace {

/// The parts of a map that is `x * scale + shift`.
struct Affine {
  Value x;
  Value scale;
  Value shift;
};

std::optional<Affine> as_affine(const Node& node) {
  const auto* map = node.as<Map>();
  if (map == nullptr || map->reduces() || node.inputs.size() != 3) return {};
  if (std::ranges::count(node.inputs, DType::u32, &Value::dtype) != 0) return {};
  Affine affine{node.inputs[0], node.inputs[1], node.inputs[2]};
  const Expr formula = affine.x * affine.scale + affine.shift;
  if (lower({&formula, 1}).program != map->program || map->domain != affine.x.shape) return {};
  return affine;
}

bool is_per_channel(const Value& scale, const Value& x) {
  const Index axis = scale.rank() - x.rank() + 1;
  return axis >= 0 && scale.shape[axis] == x.shape[1] && scale.size() == x.shape[1];
}

}  // namespace

void fold_scales(Graph& graph) {
  std::vector<int> uses(graph.value_count);
  for (const Value* result : results_of(graph)) ++uses[result->id];
  for (const Node& node : graph.nodes) {
    for (const Value& input : node.inputs) ++uses[input.id];
  }

  Invariants invariants(graph);
  std::map<int, Node> foldable;  // Convolutions, by the id of their result.
  for (Node& node : std::exchange(graph.nodes, {})) {
    invariants.note(node, node.inputs);
    if (node.as<Conv>() != nullptr && invariants.contains(node.inputs[1]) && uses[node.outputs[0].id] == 1) {
      foldable.emplace(node.outputs[0].id, node);
    }
    const std::optional<Affine> affine = as_affine(node);
    if (affine && foldable.contains(affine->x.id) && invariants.contains(affine->scale) &&
        is_per_channel(affine->scale, affine->x)) {
      const Node& original = foldable.at(affine->x.id);
      const Value& weight = original.inputs[1];
      Shape per_filter(weight.rank(), 1);
      per_filter[0] = weight.shape[0];
      graph.layer = original.layer;
      const Value scaled = map(graph, weight * reshape(graph, affine->scale, per_filter));
      const Expr shifted =
          conv(graph, original.inputs[0], scaled, std::get<Conv>(original.op)) + affine->shift;
      set_formulas(node, {&shifted, 1});
    }
    graph.nodes.push_back(std::move(node));
  }
  simplify(graph);
}

}  // namespace lamina
