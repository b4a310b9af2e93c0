#pragma once

#include <lamina/data_source.hpp>

namespace lamina {

/// Samples ready for a model, along a first axis.
struct Batch {
  HostTensor inputs;   ///< f32.
  HostTensor targets;  ///< i32 [samples] for classes, and otherwise f32 [samples, values].

  [[nodiscard]] Index size() const { return inputs.shape[0]; }

  [[nodiscard]] static Shape input_shape(const SampleForm& form, Index size) {
    Shape shape = form.input;
    shape.insert(shape.begin(), size);
    return shape;
  }

  [[nodiscard]] static HostTensor zero_targets(const SampleForm& form, Index size) {
    return form.target.classes > 0 ? HostTensor::zeros({size}, DType::i32)
                                   : HostTensor::zeros({size, form.target.size});
  }
};

}  // namespace lamina
