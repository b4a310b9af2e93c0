#pragma once

#include <lamina/graph.hpp>

#include "data/batch.hpp"
#include "data/preprocessing.hpp"

namespace lamina {

/// A model's preprocessing as the first nodes of its graph, so that a device turns, resizes, crops,
/// letterboxes and normalises a picture. Such a graph is fed the bare picture: u8 [channels, height, width].
class DeviceSampling {
 public:
  /// Throws a usage error if the ops cannot do what the preprocessing does. That must outlive it.
  explicit DeviceSampling(const Preprocessing& preprocessing);

  /// Whether an input's shape is a bare picture's, which has no batch axis.
  [[nodiscard]] static bool is_bare(const Preprocessing& preprocessing, const Shape& shape) {
    return preprocessing.takes_pictures() && shape.size() == 3;
  }

  /// Adds the picture's region, bare, as a batch's first input.
  void add(Image image, Batch& batch) const;
  /// The model's input, for a bare picture of this shape.
  [[nodiscard]] Shape input_shape(const Shape& bare) const;
  /// Makes the graph work out its first input from such a picture.
  void prepend(Graph& graph, const Shape& bare) const;

 private:
  [[nodiscard]] Value framed(Graph& graph, const Value& pixels, const Picture& picture) const;
  [[nodiscard]] Value normalized(Graph& graph, const Value& pixels) const;

  const Preprocessing& preprocessing_;
  std::optional<Box> region_;
  int quarter_turns_ = 0;
  bool is_nearest_ = false;
  bool is_bgr_ = false;
  float fill_ = 0;
};

}  // namespace lamina
