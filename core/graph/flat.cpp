#include "graph/flat.hpp"

namespace lamina {

Value flat_concat(Graph& graph, const std::vector<Value>& parts) {
  std::vector<Value> vectors;
  vectors.reserve(parts.size());
  for (const Value& part : parts) vectors.push_back(reshape(graph, part, {part.size()}));
  return vectors.size() == 1 ? vectors[0] : concat(graph, vectors, 0);
}

std::vector<Value> flat_split(Graph& graph, const Value& flat, const std::vector<Value>& like) {
  std::vector<Value> parts;
  Index first = 0;
  for (const Value& model : like) {
    const Value part = model.size() == flat.size() ? flat : slice(graph, flat, 0, first, model.size());
    parts.push_back(reshape(graph, part, model.shape));
    first += model.size();
  }
  return parts;
}

Value muted(Graph& graph, const Value& x) { return map(graph, select(abs(x) < 0, x, 0)); }

}  // namespace lamina
