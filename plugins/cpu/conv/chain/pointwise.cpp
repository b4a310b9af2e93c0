#include "conv/chain/pointwise.hpp"

namespace lamina::cpu {

Pointwise::Pointwise(const Value& weights, Range inputs, Range outputs, Index most_pixels, InstructionSet set)
    : simd_(products_for(set)),
      matrix_{.rows = spaced(inputs.size(), 1),
              .column_stride = weights.shape[1],
              .columns = outputs.size(),
              .panel = simd_.panel_for(outputs.size()),
              .set = set},
      first_weight_(outputs.begin * weights.shape[1] + inputs.begin),
      data_pixels_(spaced(most_pixels, inputs.size())),
      result_pixels_(spaced(most_pixels, outputs.size())) {}

void Pointwise::pack(const float* weights, float* filters) const {
  for (Index panel = 0; panel < matrix_.panels(); ++panel) {
    matrix_.gather(weights + first_weight_, panel, {0, std::ssize(matrix_.rows)},
                   filters + panel * matrix_.panel_floats());
  }
}

void Pointwise::multiply(const float* filters, const float* data, Index pixels, const Target& target) const {
  static constexpr std::array<Index, 1> one_run = {0};
  static const Index streaming = getenv("ST") ? atoi(getenv("ST")) : 8192;
  simd_.multiply({.columns = matrix_.columns,
                  .panel = matrix_.panel,
                  .a = data,
                  .a_rows = std::span(data_pixels_).first(pixels),
                  .a_runs = one_run,
                  .depth = std::ssize(matrix_.rows),
                  .b = filters,
                  .b_step = matrix_.panel,
                  .b_panel = matrix_.panel_floats(),
                  .b_streams = matrix_.floats() > streaming,
                  .c = target.pixels,
                  .c_rows = target.offsets != nullptr ? target.offsets : result_pixels_.data(),
                  .c_panel = matrix_.panel,
                  .epilogue = target.epilogue,
                  .first_element = target.first_element});
}

}  // namespace lamina::cpu
