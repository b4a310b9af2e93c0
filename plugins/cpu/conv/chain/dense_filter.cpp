#include "conv/chain/dense_filter.hpp"

namespace lamina::cpu {

DenseFilter::DenseFilter(const ConvProblem& problem, Range inputs, Range outputs, Index most_rows,
                         InstructionSet set)
    : simd_(products_for(set)),
      window_(problem.conv.window),
      width_(problem.result_shape[3]),
      matrix_{.column_stride = problem.weights.size() / problem.weights.shape[0],
              .columns = outputs.size(),
              .panel = simd_.panel_for(outputs.size()),
              .set = set},
      first_weight_(outputs.begin * matrix_.column_stride + inputs.begin * element_count(window_.kernel)),
      result_pixels_(spaced(most_rows * width_, outputs.size())) {
  const Index taps = element_count(window_.kernel);
  for (Index tap = 0; tap < taps; ++tap) {
    for (Index input = 0; input < inputs.size(); ++input) matrix_.rows.push_back(input * taps + tap);
  }
  const Index row_floats = data_columns().size() * inputs.size();
  runs_ = spaced(window_.kernel[0], row_floats);
  for (Index y = 0; y < most_rows; ++y) {
    for (Index x = 0; x < width_; ++x)
      data_pixels_.push_back(y * window_.stride[0] * row_floats + x * window_.stride[1] * inputs.size());
  }
}

Range DenseFilter::under(std::size_t axis, Range result) const {
  const auto start = [&](Index position) {
    return position * window_.stride[axis] - window_.pad_before[axis];
  };
  return {start(result.begin), start(result.end - 1) + window_.kernel[axis]};
}

void DenseFilter::pack(const float* weights, float* filters) const {
  for (Index panel = 0; panel < matrix_.panels(); ++panel) {
    matrix_.gather(weights + first_weight_, panel, {0, std::ssize(matrix_.rows)},
                   filters + panel * matrix_.panel_floats());
  }
}

void DenseFilter::multiply(const float* filters, const float* data, Index rows, const RowTarget& target,
                           const Index* offsets) const {
  // Larger filters do not stay in the first-level cache.
  constexpr Index streaming = 8192;
  simd_.multiply({.columns = matrix_.columns,
                  .panel = matrix_.panel,
                  .a = data,
                  .a_rows = std::span(data_pixels_).first(rows * width_),
                  .a_runs = runs_,
                  .depth = std::ssize(matrix_.rows) / std::ssize(runs_),
                  .b = filters,
                  .b_step = matrix_.panel,
                  .b_panel = matrix_.panel_floats(),
                  .b_streams = matrix_.floats() > streaming,
                  .c = target.pixels,
                  .c_rows = offsets != nullptr ? offsets : result_pixels_.data(),
                  .c_panel = matrix_.panel,
                  .epilogue = target.epilogue,
                  .first_element = target.first_element});
}

}  // namespace lamina::cpu
