#pragma once

#include <lamina/data_source.hpp>

#include "data/geometry.hpp"

namespace lamina {

/// Samples ready for a model, along a first axis.
struct Batch {
  std::vector<HostTensor> inputs;  ///< f32, one for each of the model's.
  /// i32 [samples] for labels, f32 [samples, size] for values, and for pictures f32 in the output's shape,
  /// normalised like the input. For boxes it is what the task's encoder makes of them.
  HostTensor targets;

  /// Under mixup, each input is `own_share` of its own sample and the rest of another, with these targets.
  HostTensor partner_targets;
  double own_share = 1;

  std::vector<Placement> placements;         ///< For each picture, unless the batch is for training.
  std::vector<std::vector<Object>> objects;  ///< For each sample of a detector, in the input's pixels.

  [[nodiscard]] Index size() const { return inputs[0].shape[0]; }

  [[nodiscard]] std::vector<Shape> shapes() const {
    std::vector<Shape> all;
    all.reserve(inputs.size());
    for (const HostTensor& input : inputs) all.push_back(input.shape);
    return all;
  }

  [[nodiscard]] static std::vector<Shape> input_shapes(const SampleForm& form, Index size) {
    std::vector<Shape> all = form.further_inputs;
    all.insert(all.begin(), form.input);
    for (Shape& shape : all) shape.insert(shape.begin(), size);
    return all;
  }

  [[nodiscard]] static HostTensor zero_targets(const SampleForm& form, Index size) {
    if (form.target.kind == TargetKind::picture) {
      const Index scale = form.target.scale;
      return HostTensor::zeros({size, form.input[0], scale * form.input[1], scale * form.input[2]});
    }
    return form.target.kind == TargetKind::label ? HostTensor::zeros({size}, DType::i32)
                                                 : HostTensor::zeros({size, form.target.size});
  }
};

}  // namespace lamina
