#include "conv/chain/dense_filter.hpp"

namespace lamina::cpu {
namespace {

/// Larger filters do not stay in the first-level cache.
constexpr Index streaming_floats = 8192;
/// In a shorter sum, bf16 saves less than rounding the data costs.
constexpr Index fewest_paired_terms = 16;

}  // namespace

DenseFilter::DenseFilter(const ConvProblem& problem, const Size& size, WorkspaceLayout& layout,
                         const CpuDevice& device)
    : simd_(products_for(device.simd().set)),
      packers_(packers_for(device.simd().set)),
      window_(problem.conv.window),
      width_(problem.result_shape[3]),
      inputs_(size.inputs.size()),
      matrix_{.column_stride = problem.weights.size() / problem.weights.shape[0],
              .columns = size.outputs.size(),
              .panel = simd_.panel_for(size.outputs.size()),
              .set = device.simd().set},
      first_weight_(size.outputs.begin * matrix_.column_stride +
                    size.inputs.begin * element_count(window_.kernel)),
      result_pixels_(spaced(size.most_rows * width_, size.outputs.size())) {
  const Index taps = element_count(window_.kernel);
  for (Index tap = 0; tap < taps; ++tap) {
    for (Index input = 0; input < inputs_; ++input) matrix_.rows.push_back(input * taps + tap);
  }
  const bool pairs = device.precision() == Precision::bf16 && taps == 1 && inputs_ >= fewest_paired_terms;
  const Index pitch = pairs ? ceil_div(inputs_, 2) : inputs_;
  const Index row_floats = data_columns().size() * pitch;
  runs_ = spaced(window_.kernel[0], row_floats);
  depth_ = window_.kernel[1] * pitch;
  for (Index y = 0; y < size.most_rows; ++y) {
    for (Index x = 0; x < width_; ++x)
      data_pixels_.push_back(y * window_.stride[0] * row_floats + x * window_.stride[1] * pitch);
  }
  for (Index band = 0; band < size.bands && pairs; ++band)
    pairs_at_.push_back(layout.reserve(size.most_rows * row_floats));
}

Range DenseFilter::under(std::size_t axis, Range result) const {
  const auto start = [&](Index position) {
    return position * window_.stride[axis] - window_.pad_before[axis];
  };
  return {start(result.begin), start(result.end - 1) + window_.kernel[axis]};
}

void DenseFilter::pack(const float* weights, float* filters) const {
  const auto gather = pairs_at_.empty() ? packers_.gather : packers_.gather_pairs;
  for (Index panel = 0; panel < matrix_.panels(); ++panel) {
    gather(weights + first_weight_ + matrix_.panel_start(panel),
           matrix_.panel_rows(panel, {0, std::ssize(matrix_.rows)}), filters + panel * panel_floats());
  }
}

void DenseFilter::multiply(const ChainWorker& worker, const float* filters, const float* data, Index rows,
                           const RowTarget& target, const Index* offsets) const {
  if (!pairs_at_.empty()) {
    float* pairs = worker.workspace + pairs_at_[worker.band];
    packers_.pair_neighbours({data, pairs, rows * width_, inputs_});
    data = pairs;
  }
  const Products::Multiply product = pairs_at_.empty() ? simd_.multiply : simd_.multiply_pairs;
  product({.columns = matrix_.columns,
           .panel = matrix_.panel,
           .a = data,
           .a_rows = std::span(data_pixels_).first(rows * width_),
           .a_runs = runs_,
           .depth = depth_,
           .b = filters,
           .b_step = matrix_.panel,
           .b_panel = panel_floats(),
           .b_streams = filter_floats() > streaming_floats,
           .c = target.pixels,
           .c_rows = offsets != nullptr ? offsets : result_pixels_.data(),
           .c_panel = matrix_.panel,
           .epilogue = target.epilogue,
           .first_element = target.first_element});
}

}  // namespace lamina::cpu
