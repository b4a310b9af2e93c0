#pragma once

#include <lamina/graph.hpp>

// An uncompiled graph as text, without its constants' contents. Saved cases hold it, so a change here, or to
// the names of the ops' members, needs a new version of that format.

namespace lamina::verify {

[[nodiscard]] std::string graph_json(const Graph& graph);
/// Throws if the text is not such a graph, or if a node reads what nothing has made.
[[nodiscard]] Graph graph_from_json(const std::string& text);

}  // namespace lamina::verify
