#include <algorithm>
#include <ranges>

#include "compile/groups.hpp"
#include "compile/passes.hpp"

namespace lamina {
namespace {

bool gives_the_same(const Node& first, const Node& second) {
  return !is_collective(first) && first.op == second.op &&
         std::ranges::equal(first.outputs, second.outputs, [](const Value& a, const Value& b) {
           return a.shape == b.shape && a.dtype == b.dtype;
         });
}

void remove_duplicates(Graph& graph) {
  std::map<int, Value> replacements;
  const auto update = [&](Value& value) {
    if (const auto found = replacements.find(value.id); found != replacements.end()) value = found->second;
  };
  std::map<std::vector<int>, std::vector<const Node*>> by_inputs;
  for (Node& node : graph.nodes) {
    std::vector<int> ids;
    for (Value& input : node.inputs) {
      update(input);
      ids.push_back(input.id);
    }
    std::vector<const Node*>& peers = by_inputs[ids];
    const auto twin =
        std::ranges::find_if(peers, [&](const Node* peer) { return gives_the_same(*peer, node); });
    if (twin == peers.end()) {
      peers.push_back(&node);
      continue;
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i)
      replacements[node.outputs[i].id] = (*twin)->outputs[i];
  }
  for (Value* result : results_of(graph)) update(*result);
}

void remove_dead(Graph& graph) {
  std::vector<bool> live(graph.value_count);
  const auto is_live = [&](const Value& value) -> bool { return live[value.id]; };
  for (const Value* result : results_of(graph)) live[result->id] = true;
  for (const Assignment& assignment : graph.assignments) live[assignment.state.id] = true;

  std::vector<Node> kept;
  for (Node& node : std::views::reverse(graph.nodes)) {
    // Other ranks may need a collective whose result this one has no use for.
    if (std::ranges::none_of(node.outputs, is_live) && !is_collective(node)) continue;
    if (node.as<Map>() != nullptr) prune_outputs(node, is_live);
    if (node.as<Pool>() != nullptr && !is_live(node.outputs.back())) node.outputs.pop_back();
    for (const Value& input : node.inputs) live[input.id] = true;
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);

  const auto is_unused = [&](const auto& source) { return !is_live(source.value); };
  std::erase_if(graph.inputs, is_unused);
  std::erase_if(graph.states, is_unused);
  std::erase_if(graph.constants, is_unused);
}

}  // namespace

void simplify(Graph& graph) {
  std::erase_if(graph.assignments, [](const Assignment& write) { return write.next == write.state; });
  remove_duplicates(graph);
  remove_dead(graph);
}

}  // namespace lamina
