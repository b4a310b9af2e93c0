#include "simd/window.hpp"

#include <lamina/taps.hpp>

#include "kernels.hpp"
#include "maps/ports.hpp"

namespace lamina::cpu {
namespace {

const Node& window_part(const Node& node) {
  return *std::ranges::find_if(parts_of(node), [](const Node& part) { return part.as<Map>() == nullptr; });
}

Combine combination(const Node& part) {
  if (const auto* pool = part.as<Pool>(); pool != nullptr && pool->kind == PoolKind::max)
    return part.outputs.size() > 1 ? Combine::winner : Combine::max;
  return part.inputs.size() > 1 ? Combine::route : Combine::blend;
}

AxisTaps axis_taps(const Node& part, std::size_t axis) {
  const Index inputs = part.inputs[0].shape[axis + 2];
  const Index outputs = part.outputs[0].shape[axis + 2];
  const auto gradient_of = [&](const auto& op, Index x, Index y) {
    return transposed(taps_of(op, axis, x, y), x);
  };
  if (const auto* pool = part.as<Pool>()) return taps_of(*pool, axis, inputs, outputs);
  if (const auto* resample = part.as<Resample>()) return taps_of(*resample, axis, inputs, outputs);
  if (const auto* gradient = part.as<PoolGrad>()) return gradient_of(gradient->pool, outputs, inputs);
  return gradient_of(part.as<ResampleGrad>()->resample, outputs, inputs);
}

/// Makes each output row from the few input rows that feed it. Gradients gather too, so no two workers
/// write the same element.
class WindowKernel final : public Kernel {
 public:
  WindowKernel(const Node& node, const CpuDevice& device)
      : device_(&device),
        combine_(windows_for(device.simd().set)),
        how_(combination(window_part(node))),
        rank_(window_part(node).inputs[0].rank()) {}

  [[nodiscard]] std::string variant() const override {
    constexpr std::array names = {"window blend", "window max", "window max", "window route"};
    return names.at(static_cast<std::size_t>(how_));
  }

  [[nodiscard]] std::optional<Layout> layout(const Value& operand) const override {
    if (operand.rank() != rank_) return Layout::plain();
    // Its ports take whatever the convolutions around it store.
    if (device_->precision() != Precision::fp32 && operand.dtype == DType::f32) return {};
    return Layout::channels_last();
  }

  [[nodiscard]] bool takes(const Value& /*operand*/, Layout layout) const override {
    return is_walkable(layout);
  }

  Resources prepare(const Node& node) override {
    const Node& part = window_part(node);
    reader_ = std::make_unique<Reader>(node, part.inputs[0], *device_);
    writer_ = std::make_unique<Writer>(node, part.outputs[0], *device_);
    if (how_ == Combine::route) winners_in_ = position_of(part.inputs[1], node.inputs);
    if (part.outputs.size() > 1) winners_out_ = position_of(part.outputs[1], node.outputs);
    taps_.fill(single_tap());
    for (Index axis = 0; axis < rank_ - 2; ++axis) taps_[axis + 5 - rank_] = axis_taps(part, axis);
    reach_ = {taps_[0].reach(), taps_[1].reach()};

    const Index kept_rows = reach_[0] * reach_[1];
    workers_.resize(device_->workers_for(part.inputs[0].size() + part.outputs[0].size()));
    for (Worker& worker : workers_) {
      worker.kept.resize(kept_rows);
      worker.rows.reserve(kept_rows + line_floats);
    }
    WorkspaceLayout layout;
    input_floats_ = round_up(reader_->extents().width() * channels(), line_floats) + line_floats;
    layout.reserve(reader_->is_bare() ? 0 : kept_rows * input_floats_);
    result_at_ = layout.reserve(writer_->is_bare() ? 0 : writer_->extents().width() * channels());
    is_separated_ = pays_to_separate(kept_rows);
    columns_at_ = layout.reserve(is_separated_ ? input_floats_ : 0);
    worker_floats_ = layout.floats();
    return {.workspace_bytes = bytes_of(worker_floats_ * std::ssize(workers_))};
  }

  void run(const Arguments& arguments) override {
    const Extents& out = writer_->extents();
    reader_->begin(arguments);
    writer_->begin(arguments);
    device_->parallel(std::ssize(workers_), [&](Index worker) {
      std::ranges::fill(workers_[worker].kept, -1);
      const Range rows =
          Range{0, out.images * out.space[0] * out.height()}.share(worker, std::ssize(workers_));
      for (Index row = rows.begin; row < rows.end; ++row) make_row(arguments, worker, row);
    });
    writer_->end();
  }

 private:
  struct alignas(line_bytes) Worker {
    std::vector<Index> kept;  ///< The first pixel of the input row in each place of the workspace.
    std::vector<TapRow> rows;
  };

  [[nodiscard]] Index channels() const { return reader_->extents().channels; }

  /// Taking the columns first makes a window cost the sum of its sides and not their product, and loads whole
  /// vectors whatever the channels. The costs are in floats moved.
  [[nodiscard]] bool pays_to_separate(Index rows) const {
    const Index lanes = device_->simd().lanes;
    // Ragged pixels lie across cache lines.
    const Index pixel = round_up(channels(), lanes) * (channels() % lanes == 0 ? 1 : 2);
    const Index across = std::ssize(taps_[2].taps) * pixel;
    return (how_ == Combine::max || how_ == Combine::blend) &&
           rows * across > (rows + 1) * reader_->extents().width() * channels() + across;
  }

  [[nodiscard]] float* workspace(const Arguments& arguments, Index worker) const {
    return arguments.workspace.data<float>() + worker * worker_floats_;
  }

  /// An input row. If it must pass through a map, the last output row may have left it in the workspace.
  TapRow input_row(const Arguments& arguments, Index worker, Index image, const Tap& z, const Tap& y) {
    const Extents& in = reader_->extents();
    const Index start = in.row_start(image, z.position, y.position);
    TapRow row{.weight = z.weight * y.weight, .first_index = in.row_start(0, z.position, y.position)};
    if (winners_in_) row.winners = arguments.inputs[*winners_in_].data<std::int32_t>() + start * channels();
    if (reader_->is_bare()) {
      row.pixels = reader_->in_place() + start * channels();
      return row;
    }
    const Index place = z.position % reach_[0] * reach_[1] + y.position % reach_[1];
    float* pixels = workspace(arguments, worker) + place * input_floats_;
    if (std::exchange(workers_[worker].kept[place], start) != start)
      reader_->read(worker, {start, start + in.width()}, pixels);
    row.pixels = pixels;
    return row;
  }

  /// Makes several rows into one, as if each were a single pixel.
  void combine_columns(std::vector<TapRow>& rows, float* columns) const {
    static constexpr std::array<Index, 2> one_pixel = {0, 1};
    static constexpr Tap whole{0, 1};
    combine_(how_, {.rows = rows,
                    .tap_starts = one_pixel,
                    .taps = &whole,
                    .channels = reader_->extents().width() * channels(),
                    .result = columns});
    rows.assign(1, {.pixels = columns, .weight = 1});
  }

  void make_row(const Arguments& arguments, Index worker, Index row) {
    const Extents& out = writer_->extents();
    const Index y = row % out.height();
    const Index z = row / out.height() % out.space[0];
    const Index image = row / out.height() / out.space[0];
    std::vector<TapRow>& rows = workers_[worker].rows;
    rows.clear();
    for (const Tap& plane : taps_[0].of(z)) {
      for (const Tap& line : taps_[1].of(y)) rows.push_back(input_row(arguments, worker, image, plane, line));
    }
    if (is_separated_ && rows.size() > 1) combine_columns(rows, workspace(arguments, worker) + columns_at_);
    const Range pixels{row * out.width(), (row + 1) * out.width()};
    const Index start = pixels.begin * channels();
    float* result =
        writer_->is_bare() ? writer_->in_place() + start : workspace(arguments, worker) + result_at_;
    combine_(how_, {.rows = rows,
                    .tap_starts = taps_[2].starts,
                    .taps = taps_[2].taps.data(),
                    .channels = channels(),
                    .first_index = out.row_start(0, z, y),
                    .result = result,
                    .winners = winners_out_ ? arguments.outputs[*winners_out_].data<std::int32_t>() + start
                                            : nullptr});
    if (!writer_->is_bare()) writer_->write(worker, pixels, result);
  }

  const CpuDevice* device_;
  CombineWindows combine_;
  Combine how_;
  Index rank_;
  std::unique_ptr<Reader> reader_;
  std::unique_ptr<Writer> writer_;
  std::optional<std::size_t> winners_in_;
  std::optional<std::size_t> winners_out_;
  std::array<AxisTaps, 3> taps_;
  std::array<Index, 2> reach_{};
  std::vector<Worker> workers_;
  Index input_floats_ = 0;
  Index result_at_ = 0;
  bool is_separated_ = false;
  Index columns_at_ = 0;
  Index worker_floats_ = 0;
};

}  // namespace

Offer make_window(const Node& node, const CpuDevice& device) {
  const Node& part = window_part(node);
  if (!ports_cover(node, {part.inputs[0]}, part.outputs.data())) {
    return decline("a map in the group is neither before the input nor after the result");
  }
  return accept<WindowKernel>(node, device);
}

}  // namespace lamina::cpu
