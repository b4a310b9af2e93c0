#pragma once

#include <lamina/graph.hpp>

namespace lamina {

/// A gradient, or nothing where it is zero.
using Gradient = std::optional<Value>;

/// Appends the gradient of one input of `node`, given those of its outputs. Each input gets nodes of
/// its own, so that one can be dropped or moved without the others.
[[nodiscard]] Gradient input_gradient(Graph& graph, const Node& node, std::size_t input,
                                      std::span<const Gradient> output_gradients);

/// The rule for maps and reductions, by symbolic differentiation.
[[nodiscard]] Gradient map_gradient(Graph& graph, const Node& node, std::size_t input,
                                    std::span<const Gradient> output_gradients);

}  // namespace lamina
