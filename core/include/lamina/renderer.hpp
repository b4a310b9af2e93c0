#pragma once

#include <set>

#include <lamina/graph.hpp>
#include <lamina/kernel.hpp>

namespace lamina {

/// What one run of a step draws.
struct DrawCost {
  Index passes = 0;
  Index texel_fetches = 0;
  bool stores_bytes = false;  ///< Whether it rounds a result to 8 bits.
};

/// The work of one plan on one renderer.
struct Scene {
  std::vector<Node> nodes;  ///< In order, with the reshapes. What none of them makes lies in a buffer.
  /// The ids of the nodes' results that are the same on every run. They must be written to their buffers.
  std::set<int> invariant;
  /// The ids of the other results that must be. None is a reshape's, which shares its input's buffer.
  std::set<int> exported;
  Calibration calibration;
};

struct DrawnStep {
  std::unique_ptr<Kernel> kernel;  ///< Null for a reshape.
  DrawCost cost;
};

struct Drawing {
  std::vector<DrawnStep> steps;  ///< One for each node.
  std::set<int> in_textures;     ///< The ids of the results that need no buffer.
  Index texture_bytes = 0;
};

/// A device that can only draw into textures, and whose buffers are the host's memory. How it stores a tensor
/// depends on who reads it, so it plans all its nodes together. The kernels that it offers for single nodes
/// only say what it takes, and are replaced by those of the drawing. It has no infinities and no NaNs.
class Renderer : public HostDevice {
 public:
  /// Allocates nothing. Throws a backend error if the scene cannot be drawn.
  [[nodiscard]] virtual Drawing plan(const Scene& scene) = 0;
};

}  // namespace lamina
