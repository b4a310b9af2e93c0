#pragma once

#include <lamina/builder.hpp>
#include <lamina/options.hpp>

namespace lamina {

struct TargetType {
  Shape shape;
  DType dtype = DType::f32;
};

/// Scores a batch of predictions against their targets.
class Loss {
 public:
  Loss() = default;
  Loss(const Loss&) = delete;
  Loss& operator=(const Loss&) = delete;
  virtual ~Loss() = default;

  /// The targets that go with predictions of this shape.
  [[nodiscard]] virtual TargetType target_type(const Shape& prediction) const { return {prediction}; }
  /// A scalar: the mean over the batch.
  [[nodiscard]] virtual Value emit(Graph& graph, const Value& prediction, const Value& target) const = 0;
};

}  // namespace lamina
