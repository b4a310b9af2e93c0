// Depthwise convolution, and any other whose groups are narrower than a vector. A worker goes down a strip of
// columns and keeps the few rows of data that the window covers, so each is read once.

#include "conv/depthwise/depthwise.hpp"

#include "conv/depthwise/row_filter.hpp"

namespace lamina::cpu {
namespace {

/// A strip has at most this many floats in a row, unless that would leave it with very few cells.
constexpr Index most_row_floats = 16384;
constexpr Index fewest_cells = 14;
/// About as many as memory gives while a tile is multiplied. More would only stall it, and leave the ports'
/// own arithmetic with nothing to overlap.
constexpr Index lines_per_tile = 7;
/// Sums move to double precision after this many pixels, so that their error does not grow with the tensor.
constexpr Index single_precision_pixels = 512;

class DepthwiseKernel final : public ConvKernel {
 public:
  using ConvKernel::ConvKernel;

  [[nodiscard]] std::string variant() const override { return "depthwise"; }

  Resources prepare(const Node& node) override {
    const ConvProblem problem(node);
    result_ = Extents(problem.result_shape);
    filter_ = std::make_unique<RowFilter>(problem, problem.conv.groups, device_->simd());
    data_ = std::make_unique<Reader>(node, problem.data, *device_);
    reads_in_place_ = data_->is_bare() && filter_->needs_no_padding();
    if (problem.gives_result) writer_ = std::make_unique<Writer>(node, problem.result, *device_);
    if (problem.gives_weight_grad) {
      x_ = std::make_unique<Reader>(node, problem.x, *device_);
      weight_grad_output_ = node.as<Fused>() != nullptr ? position_of(problem.weight_grad, node.outputs) : 0;
      weights_ = problem.weight_grad.size();
    }
    divide(device_->workers_for(problem.data.size() + element_count(problem.result_shape)));

    Resources resources{.workspace_bytes = bytes_of(lay_out_workspace() * std::ssize(workers_))};
    if (writer_) {
      resources.packings.push_back(pack_weights(node, problem.weights, filter_->filter_floats(),
                                                std::bind_front(&RowFilter::pack, filter_.get())));
      filters_input_ = resources.packings[0].input;
    }
    return resources;
  }

  void run(const Arguments& arguments) override {
    data_->begin(arguments);
    if (writer_) {
      writer_->begin(arguments);
      filter_->begin(*writer_);
    }
    if (x_) x_->begin(arguments);
    device_->parallel(std::ssize(workers_), [&](Index worker) { work(arguments, worker); });
    if (writer_) writer_->end();
    if (x_) write_weight_grad(arguments.outputs[weight_grad_output_].data<float>());
  }

 private:
  struct alignas(line_bytes) Worker {
    Index number = 0;
    float* space = nullptr;
    const float* filters = nullptr;
    std::vector<Index> kept;  ///< Which row of the strip is in each place of the workspace.
    std::vector<FilterRow> rows;
    std::vector<double> totals;
    Index unsaved_pixels = 0;
  };

  /// Some columns of one image.
  struct Strip {
    Index image = 0;
    Range columns;
    Range data_columns;
  };

  [[nodiscard]] Index strip_rows() const { return result_.space[0] * result_.height(); }

  void divide(Index workers) {
    const StencilAxis& across = filter_->axis(2);
    const Index cell_floats =
        std::max(across.data_stride * data_->extents().channels, across.cell_size * result_.channels);
    const Index most_cells = std::clamp(most_row_floats / cell_floats, fewest_cells, single_precision_pixels);
    const Index strips =
        std::max(ceil_div(across.cells, most_cells), workers / (result_.images * strip_rows()));
    strip_cells_ = round_up(ceil_div(across.cells, strips), filter_->pixels_together());
    strips_ = ceil_div(across.cells, strip_cells_);
    reach_ = {filter_->reach(0), filter_->reach(1)};

    workers_.resize(std::min(workers, result_.images * strips_ * strip_rows()));
    for (Index number = 0; Worker & worker : workers_) {
      worker.number = number++;
      // Spare room, so that no two workers' lists share a cache line.
      worker.kept.resize(reach_[0] * reach_[1] + line_floats);
      worker.rows.reserve(filter_->most_rows() + line_floats);
      if (x_) worker.totals.resize(filter_->filter_floats());
    }
  }

  /// Returns the size of one worker's part.
  Index lay_out_workspace() {
    const Index staged = filter_->data_columns({0, strip_cells_}).size() * data_->extents().channels;
    staged_floats_ = round_up(staged, line_floats) + line_floats;
    WorkspaceLayout layout;
    layout.reserve(reach_[0] * reach_[1] * staged_floats_);
    result_at_ = layout.reserve(strip_cells_ * filter_->axis(2).cell_size * result_.channels);
    if (x_) sums_at_ = layout.reserve(filter_->filter_floats());
    return worker_floats_ = layout.floats();
  }

  void work(const Arguments& arguments, Index number) {
    Worker& worker = workers_[number];
    worker.space = arguments.workspace.data<float>() + number * worker_floats_;
    if (writer_) worker.filters = arguments.inputs[filters_input_].data<float>();
    std::ranges::fill(worker.totals, 0);
    std::fill_n(worker.space + sums_at_, worker.totals.size(), 0.F);

    const Range own = Range{0, result_.images * strips_ * strip_rows()}.share(number, std::ssize(workers_));
    for (Index row = own.begin; row < own.end;) {
      const Index which = row / strip_rows();
      const Strip strip = strip_at(which);
      std::ranges::fill(worker.kept, -1);
      for (const Index end = std::min(own.end, (which + 1) * strip_rows()); row < end; ++row) {
        const Index inside = row - which * strip_rows();
        make_row(worker, strip, inside / result_.height(), inside % result_.height());
      }
    }
    save_sums(worker);
  }

  [[nodiscard]] Strip strip_at(Index number) const {
    const StencilAxis& across = filter_->axis(2);
    const Index first = number % strips_ * strip_cells_;
    const Range cells{first, std::min(first + strip_cells_, across.cells)};
    return {.image = number / strips_,
            .columns = {first * across.cell_size, std::min(cells.end * across.cell_size, result_.width())},
            .data_columns = filter_->data_columns(cells)};
  }

  /// A row of the data, which is read only if an earlier row of the result did not leave it in the workspace.
  const float* staged_row(Worker& worker, const Strip& strip, Index z, Index y) {
    if (reads_in_place_) {
      const Extents& data = data_->extents();
      return data_->in_place() +
             (data.row_start(strip.image, z, y) + strip.data_columns.begin) * data.channels;
    }
    const Index place = z % reach_[0] * reach_[1] + y % reach_[1];
    const Index row = z * data_->extents().height() + y;
    float* pixels = worker.space + place * staged_floats_;
    if (std::exchange(worker.kept[place], row) != row)
      data_->read_padded(worker.number, strip.image, z, y, strip.data_columns, pixels);
    return pixels;
  }

  /// What the row after this one will be the first to read.
  [[nodiscard]] Prefetch next_row_memory(const Strip& strip, Index z, Index y) const {
    Prefetch prefetch{.lines_per_tile = lines_per_tile};
    const Extents& data = data_->extents();
    if (reads_in_place_ || y + 1 == result_.height() || data.space[0] > 1) return prefetch;
    const Range columns{std::max<Index>(strip.data_columns.begin, 0),
                        std::min(strip.data_columns.end, data.width())};
    for (Index row = filter_->data_rows({y, y + 1}).end; row < filter_->data_rows({y + 1, y + 2}).end;
         ++row) {
      const Index start = data.row_start(strip.image, 0, row);
      data_->anticipate({start + columns.begin, start + columns.end}, prefetch);
    }
    const Index start = result_.row_start(strip.image, z, y + 1);
    if (x_) x_->anticipate({start + strip.columns.begin, start + strip.columns.end}, prefetch);
    return prefetch;
  }

  void make_row(Worker& worker, const Strip& strip, Index z, Index y) {
    filter_->find_rows(z, y, worker.rows,
                       [&](Index plane, Index line) { return staged_row(worker, strip, plane, line); });
    const Index count = strip.columns.size();
    float* pixels = worker.space + result_at_;
    Prefetch prefetch = next_row_memory(strip, z, y);
    if (x_) {
      const Index first = strip.columns.begin;
      x_->read_padded(worker.number, strip.image, z, y,
                      {first, first + round_up(count, filter_->pixels_together())}, pixels);
      filter_->pair(worker.rows, strip.columns, pixels, worker.space + sums_at_, &prefetch);
      worker.unsaved_pixels += count;
      if (worker.unsaved_pixels >= single_precision_pixels) save_sums(worker);
    }
    if (writer_) {
      const Index first = result_.row_start(strip.image, z, y) + strip.columns.begin;
      const Epilogue* epilogue = filter_->epilogue();
      filter_->slide(worker.rows, strip.columns, worker.filters, {pixels, epilogue, first * result_.channels},
                     &prefetch);
      if (epilogue == nullptr) writer_->write(worker.number, {first, first + count}, pixels);
    }
  }

  void save_sums(Worker& worker) const {
    float* sums = worker.space + sums_at_;
    std::ranges::transform(worker.totals, std::span(sums, worker.totals.size()), worker.totals.begin(),
                           std::plus{});
    std::fill_n(sums, worker.totals.size(), 0.F);
    worker.unsaved_pixels = 0;
  }

  void write_weight_grad(float* weight_grad) {
    std::vector<double>& totals = workers_[0].totals;
    for (const Worker& worker : std::span(workers_).subspan(1))
      std::ranges::transform(totals, worker.totals, totals.begin(), std::plus{});
    std::fill_n(weight_grad, weights_, 0.F);
    filter_->unpack(totals.data(), weight_grad);
  }

  Extents result_;
  std::unique_ptr<RowFilter> filter_;
  std::unique_ptr<Reader> data_;
  std::unique_ptr<Writer> writer_;  ///< If it gives a result.
  std::unique_ptr<Reader> x_;       ///< If it gives the weights' gradient.
  bool reads_in_place_ = false;
  std::vector<Worker> workers_;
  std::size_t filters_input_ = 0;
  std::size_t weight_grad_output_ = 0;
  Index weights_ = 0;
  Index strips_ = 0;  ///< In an image.
  Index strip_cells_ = 0;
  std::array<Index, 2> reach_{};
  Index staged_floats_ = 0;
  Index result_at_ = 0;
  Index sums_at_ = 0;
  Index worker_floats_ = 0;
};

}  // namespace

Offer make_depthwise(const Node& node, const CpuDevice& device) {
  return accept<DepthwiseKernel>(node, device);
}

}  // namespace lamina::cpu
