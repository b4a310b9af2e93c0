#include <algorithm>
#include <numeric>
#include <utility>

#include "compile/passes.hpp"

namespace lamina {

void update_early(Compilation& compilation) {
  std::map<int, int> assigned;  // The state's id, by that of its next value.
  for (const auto& [state, next] : compilation.graph.assignments) assigned[next.id] = state.id;

  // A step's turn is its position, or that of the step which it follows once it has moved.
  std::vector<Step> steps = std::exchange(compilation.steps, {});
  std::vector<Index> turns(steps.size());
  std::vector<Index> made(compilation.graph.value_count, -1);
  std::vector<Index> last_read(made.size(), -1);
  ReshapeRoots root;
  for (Index at = 0; at < std::ssize(steps); ++at) {
    const Node& node = steps[at].node;
    root.note(node);
    Index turn = -1;
    for (const Value& input : node.inputs) turn = std::max(turn, made[input.id]);
    bool moves = false;
    for (const Value& output : node.outputs) {
      if (!assigned.contains(output.id)) continue;
      moves = turn >= 0 && node.as<Map>() != nullptr;
      // It can write in the state's own storage only after the other readers.
      turn = std::max(turn, last_read[assigned.at(output.id)]);
    }
    turns[at] = moves ? turn : at;
    for (const Value& input : node.inputs)
      last_read[root(input)] = std::max(last_read[root(input)], turns[at]);
    for (const Value& output : node.outputs) made[output.id] = turns[at];
  }

  std::vector<std::size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return turns[at]; });
  for (const std::size_t at : order) compilation.steps.push_back(std::move(steps[at]));
}

}  // namespace lamina
