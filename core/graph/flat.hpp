#pragma once

#include <lamina/builder.hpp>

namespace lamina {

/// The elements of all the tensors in one vector.
[[nodiscard]] Value flat_concat(Graph& graph, const std::vector<Value>& parts);
/// Cuts such a vector into tensors that are shaped `like` those.
[[nodiscard]] std::vector<Value> flat_split(Graph& graph, const Value& flat, const std::vector<Value>& like);
/// Zeros, whatever `x` holds. Unlike a constant they come from `x`, so gradients are traced through them.
[[nodiscard]] Value muted(Graph& graph, const Value& x);

}  // namespace lamina
