#pragma once

#include <lamina/graph.hpp>

namespace lamina {

/// A part of a graph that can run on its own, given the values that it reads.
struct Piece {
  std::vector<std::size_t> nodes;  ///< Positions in the graph, ascending.
  std::vector<Value> results;
};

/// The first of its largest results.
[[nodiscard]] const Value& main_result(const Piece& piece);

/// For each step of a plan, the piece of the simplified graph that it computes. A piece includes whatever it
/// needs that depends on the weights alone. It is empty for a step that the compiler added, or hoisted.
[[nodiscard]] std::vector<Piece> pieces_of(const Graph& graph, std::span<const Node> steps);

}  // namespace lamina
