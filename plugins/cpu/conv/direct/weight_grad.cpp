// The weight gradient by the direct algorithm: a product whose sum runs over the pixels of a block.

#include "conv/direct/weight_grad.hpp"

#include "conv/direct/bands.hpp"
#include "conv/filters.hpp"
#include "conv/problem.hpp"

namespace lamina::cpu {
namespace {

/// The sum steps from pixel to pixel. A large power of two between them would use few of the cache's sets.
Index pitch_for(Index channels) {
  return channels % (4 * line_floats) == 0 && channels > 4 * line_floats ? channels + line_floats / 2
                                                                         : channels;
}

class DirectWeightGradKernel final : public ConvKernel {
 public:
  using ConvKernel::ConvKernel;

  [[nodiscard]] std::string variant() const override { return "direct weight gradient"; }

  Resources prepare(const Node& node) override {
    const ConvProblem problem(node);

    x_ = std::make_unique<Reader>(node, problem.x, *device_);
    dy_ = std::make_unique<Reader>(node, problem.data, *device_);
    groups_ = problem.conv.groups;
    const Index x_pitch = pitch_for(x_->extents().channels);
    dy_pitch_ = pitch_for(dy_->extents().channels);
    bands_ = std::make_unique<Bands>(problem.conv.window, false, x_->extents(), dy_->extents(), x_pitch,
                                     device_->workers_for(multiply_adds(node) / simd_.lanes));
    cell_rows_ = bands_->row_offsets();

    const FilterStrides stride(problem.weight_grad);
    const Index filters = dy_->extents().channels / groups_;
    matrix_ = {.column_stride = stride.output, .columns = filters, .panel = simd_.panel_for(filters)};
    const std::vector<Phase> phases = bands_->phases();
    for (const StencilTap& tap : phases[0].taps) {
      for (Index channel = 0; channel < x_->extents().channels / groups_; ++channel) {
        x_rows_.push_back(tap.offset * x_pitch + channel);
        matrix_.rows.push_back(tap.tap * stride.tap + channel * stride.input);
      }
    }
    sum_rows_ = spaced(std::ssize(x_rows_), matrix_.panel);

    WorkspaceLayout layout;
    layout.reserve(bands_->staged_floats());
    dy_at_ = layout.reserve(std::ssize(cell_rows_) * bands_->cells_across() * dy_pitch_);
    sums_at_ = layout.reserve(groups_ * matrix_.floats());
    worker_floats_ = layout.floats();
    return {.workspace_bytes = bytes_of(bands_->workers() * worker_floats_)};
  }

  void run(const Arguments& arguments) override {
    auto* workspace = arguments.workspace.data<float>();
    x_->begin(arguments);
    dy_->begin(arguments);
    device_->parallel(bands_->workers(), [&](Index worker) {
      bool accumulate = false;
      bands_->for_each_block(worker, [&](Range block, Range next) {
        add_block(worker, workspace + worker * worker_floats_, block, next, std::exchange(accumulate, true));
      });
    });
    unpack(workspace + sums_at_, arguments.outputs[0].data<float>());
  }

 private:
  void add_block(Index worker, float* space, Range block, Range next, bool accumulate) {
    const Extents& dy = dy_->extents();
    const Band first = bands_->band(block.begin);
    const Index rows = bands_->rows_in(block);
    const Index start = dy.row_start(first.image, first.z, first.rows.begin) + first.columns.begin;
    bands_->stage(*x_, worker, block, space);
    dy_->read(worker, {start, start + rows * first.columns.size()}, space + dy_at_);
    spread_pixels(space + dy_at_, rows * first.columns.size(), dy.channels, dy_pitch_);

    Prefetch prefetch;
    bands_->anticipate_data(*x_, next, prefetch);
    bands_->anticipate(*dy_, next, 1, prefetch);
    prefetch.spread_over(ceil_div(std::ssize(x_rows_), simd_.tile_rows) * matrix_.panels() * groups_);
    for (Index group = 0; group < groups_; ++group) {
      simd_.multiply({.columns = round_up(matrix_.columns, simd_.lanes),
                      .panel = matrix_.panel,
                      .a = space + group * (x_->extents().channels / groups_),
                      .a_rows = x_rows_,
                      .a_runs = std::span(cell_rows_).first(rows),
                      .depth = first.columns.size(),
                      .a_step = bands_->cell_step(),
                      .b = space + dy_at_ + group * matrix_.columns,
                      .b_step = dy_pitch_,
                      .b_panel = matrix_.panel,
                      .c = space + sums_at_ + group * matrix_.floats(),
                      .c_rows = sum_rows_.data(),
                      .c_panel = matrix_.panel_floats(),
                      .accumulate = accumulate,
                      .prefetch = &prefetch});
    }
  }

  void unpack(float* sums, float* weight_grad) const {
    const Index panels = matrix_.panels();
    const int workers = device_->workers_for(groups_ * matrix_.floats());
    device_->parallel(workers, [&](Index worker) {
      const Range mine = Range{0, groups_ * panels}.share(worker, workers);
      for (Index piece = mine.begin; piece < mine.end; ++piece) {
        float* panel = sums + piece * matrix_.panel_floats();
        add_partial_sums(panel, matrix_.panel_floats(), bands_->workers(), worker_floats_);
        matrix_.scatter(panel, piece % panels, {0, std::ssize(matrix_.rows)},
                        weight_grad + piece / panels * matrix_.columns * matrix_.column_stride);
      }
    });
  }

  std::unique_ptr<Reader> x_;
  std::unique_ptr<Reader> dy_;
  std::unique_ptr<Bands> bands_;
  FilterMatrix matrix_;  ///< One group's gradient, with a row for each channel of each tap.
  std::vector<Index> x_rows_;
  std::vector<Index> sum_rows_;
  std::vector<Index> cell_rows_;
  Index groups_ = 1;
  Index dy_pitch_ = 0;
  Index dy_at_ = 0;
  Index sums_at_ = 0;
  Index worker_floats_ = 0;
};

}  // namespace

Offer make_direct_weight_grad(const Node& node, const CpuDevice& device) {
  return accept<DirectWeightGradKernel>(node, device);
}

}  // namespace lamina::cpu
