#pragma once

#include "runtime/engine.hpp"

namespace lamina {

/// Measures where some of a graph's tensors lie, for devices that store fixed point.
class RangeMeter {
 public:
  /// Adds outputs to the graph. Values that are not f32 are left out.
  RangeMeter(Graph& graph, std::span<const Value> values);

  /// Takes in the last run of a plan of that graph.
  void note(const Plan& plan);

  /// By value id: twice as far from zero as was seen, on both sides. A tensor that was not finite has none.
  [[nodiscard]] std::map<int, Extremes> ranges() const;

 private:
  std::map<int, Extremes> seen_;
};

}  // namespace lamina
