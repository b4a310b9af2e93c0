#include "compile/pieces.hpp"

#include <algorithm>

#include "compile/compilation.hpp"

namespace lamina {

const Value& main_result(const Piece& piece) {
  return *std::ranges::max_element(piece.results, {}, &Value::size);
}

std::vector<Piece> pieces_of(const Graph& graph, std::span<const Node> steps) {
  Invariants invariants(graph);
  std::map<int, std::size_t> producers;
  for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
    invariants.note(graph.nodes[at], graph.nodes[at].inputs);
    for (const Value& output : graph.nodes[at].outputs) producers[output.id] = at;
  }

  // The compiler keeps the ids of the values that it stores, and gives new ones to those that it adds.
  std::vector<Piece> pieces(steps.size());
  std::set<int> stored;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (Value output : steps[i].outputs) {
      if (!producers.contains(output.id) || invariants.contains(output)) continue;
      stored.insert(output.id);
      output.layout = Layout::plain();
      pieces[i].results.push_back(std::move(output));
    }
  }

  for (Piece& piece : pieces) {
    std::set<std::size_t> nodes;
    std::vector<Value> needed = piece.results;
    while (!needed.empty()) {
      const std::size_t at = producers.at(needed.back().id);
      needed.pop_back();
      if (!nodes.insert(at).second) continue;
      for (const Value& input : graph.nodes[at].inputs) {
        if (producers.contains(input.id) && !stored.contains(input.id)) needed.push_back(input);
      }
    }
    piece.nodes.assign(nodes.begin(), nodes.end());
  }
  return pieces;
}

}  // namespace lamina
