// Direct convolution and its input gradient, for any window and any groups.

#include "conv/direct/direct.hpp"

#include "conv/direct/bands.hpp"
#include "conv/direct/weight_grad.hpp"
#include "conv/filters.hpp"
#include "conv/problem.hpp"

namespace lamina::cpu {
namespace {

/// The product that gives one phase of every cell, for one group.
struct PhaseProduct {
  FilterMatrix filters;  ///< A row for each channel of each tap.
  std::vector<Index> runs;
  Index depth = 0;
  Index packed_at = 0;  ///< Within a group's filters.
  Index result_at = 0;  ///< Within a cell.
};

class DirectKernel final : public ConvKernel {
 public:
  using ConvKernel::ConvKernel;

  [[nodiscard]] std::string variant() const override { return "direct"; }

  Resources prepare(const Node& node) override {
    const ConvProblem problem(node);

    data_ = std::make_unique<Reader>(node, problem.data, *device_);
    writer_ = std::make_unique<Writer>(node, problem.result, *device_);
    const Extents& data = data_->extents();
    groups_ = problem.conv.groups;
    bands_ = std::make_unique<Bands>(problem.conv.window, problem.backward, data, writer_->extents(),
                                     data.channels, device_->workers_for(multiply_adds(node) / simd_.lanes));
    locate_cells();
    plan_products(problem.weights, problem.backward);

    WorkspaceLayout layout;
    layout.reserve(bands_->staged_floats());
    result_at_ = layout.reserve(bands_->bands_in_block() * band_floats_);
    worker_floats_ = layout.floats();
    Resources resources{.workspace_bytes = bytes_of(bands_->workers() * worker_floats_)};
    resources.packings.push_back(pack_weights(node, problem.weights, groups_ * group_floats_,
                                              std::bind_front(&DirectKernel::pack, this)));
    filters_input_ = resources.packings[0].input;
    return resources;
  }

  void run(const Arguments& arguments) override {
    data_->begin(arguments);
    writer_->begin(arguments);
    device_->parallel(bands_->workers(), [&](Index worker) {
      float* staged = arguments.workspace.data<float>() + worker * worker_floats_;
      bands_->for_each_block(worker, [&](Range block, Range next) {
        bands_->stage(*data_, worker, block, staged);
        Prefetch prefetch;
        bands_->anticipate_data(*data_, next, prefetch);
        bands_->anticipate(*writer_, block, bands_->cell_size(1), prefetch);
        multiply(block, arguments.inputs[filters_input_].data<float>(), staged, prefetch);
        write(worker, block, staged + result_at_);
      });
    });
    writer_->end();
  }

 private:
  /// A band's result lies as in the tensor, but with whole cells.
  void locate_cells() {
    const Index cell_floats = bands_->cell_size(2) * writer_->extents().channels;
    row_floats_ = bands_->cells_across() * cell_floats;
    plane_floats_ = bands_->rows_in_band() * bands_->cell_size(1) * row_floats_;
    band_floats_ = bands_->cell_size(0) * plane_floats_;
    const std::vector<Index> rows = bands_->row_offsets();
    for (Index row = 0; row < std::ssize(rows); ++row) {
      const Index start = row / bands_->rows_in_band() * band_floats_ +
                          row % bands_->rows_in_band() * bands_->cell_size(1) * row_floats_;
      for (Index cell = 0; cell < bands_->cells_across(); ++cell) {
        data_cells_.push_back(rows[row] + cell * bands_->cell_step());
        result_cells_.push_back(start + cell * cell_floats);
      }
    }
  }

  void plan_products(const Value& weights, bool backward) {
    const FilterStrides stride(weights);
    const Index data_channels = data_->extents().channels;
    const Index result_channels = writer_->extents().channels;
    group_stride_ = weights.shape[0] / groups_ * stride.output;
    for (const Phase& phase : bands_->phases()) {
      const Index together = groups_ == 1 ? bands_->adjacent_taps(phase) : 1;
      PhaseProduct product{.filters = {.column_stride = backward ? stride.input : stride.output,
                                       .columns = result_channels / groups_,
                                       .panel = simd_.panel_for(result_channels / groups_)},
                           .depth = together * data_channels / groups_,
                           .packed_at = group_floats_,
                           .result_at = phase.place[0] * plane_floats_ + phase.place[1] * row_floats_ +
                                        phase.place[2] * result_channels};
      for (Index i = 0; i < std::ssize(phase.taps); ++i) {
        if (i % together == 0) product.runs.push_back(phase.taps[i].offset * data_channels);
        for (const Index row : spaced(data_channels / groups_, backward ? stride.output : stride.input)) {
          product.filters.rows.push_back(row + phase.taps[i].tap * stride.tap);
        }
      }
      group_floats_ += product.filters.floats();
      products_.push_back(std::move(product));
    }
  }

  void pack(const float* weights, float* packed) const {
    const Index panels = products_[0].filters.panels();
    const int workers = device_->workers_for(groups_ * group_floats_);
    device_->parallel(workers, [&](Index worker) {
      const Range mine = Range{0, groups_ * panels}.share(worker, workers);
      for (Index piece = mine.begin; piece < mine.end; ++piece) {
        const Index group = piece / panels;
        for (const PhaseProduct& product : products_) {
          const FilterMatrix& filters = product.filters;
          filters.gather(
              weights + group * group_stride_, piece % panels, {0, std::ssize(filters.rows)},
              packed + group * group_floats_ + product.packed_at + piece % panels * filters.panel_floats());
        }
      }
    });
  }

  void multiply(Range block, const float* packed, float* staged, Prefetch& prefetch) const {
    const Index cells = bands_->rows_in(block) * bands_->band(block.begin).columns.size();
    prefetch.spread_over(cells / simd_.tile_rows * products_[0].filters.panels() * groups_ *
                         std::ssize(products_));
    for (Index group = 0; group < groups_; ++group) {
      for (const PhaseProduct& product : products_) {
        const FilterMatrix& filters = product.filters;
        simd_.multiply({.columns = filters.columns,
                        .panel = filters.panel,
                        .a = staged + group * (data_->extents().channels / groups_),
                        .a_rows = std::span(data_cells_).first(cells),
                        .a_runs = product.runs,
                        .depth = product.depth,
                        .b = packed + group * group_floats_ + product.packed_at,
                        .b_step = filters.panel,
                        .b_panel = filters.panel_floats(),
                        .c = staged + result_at_ + product.result_at + group * filters.columns,
                        .c_rows = result_cells_.data(),
                        .c_panel = filters.panel,
                        .prefetch = &prefetch});
      }
    }
  }

  void write(Index worker, Range block, float* result) {
    const Extents& extents = writer_->extents();
    const bool rows_are_contiguous = row_floats_ == extents.width() * extents.channels;
    for (Index number = block.begin; number < block.end; ++number, result += band_floats_) {
      const Band band = bands_->band(number);
      const Index first_z = band.z * bands_->cell_size(0);
      const Range rows{band.rows.begin * bands_->cell_size(1),
                       std::min(band.rows.end * bands_->cell_size(1), extents.height())};
      const Range columns{band.columns.begin * bands_->cell_size(2),
                          std::min(band.columns.end * bands_->cell_size(2), extents.width())};
      const Index together = rows_are_contiguous ? rows.size() : 1;
      for (Index z = 0; z < bands_->cell_size(0) && first_z + z < extents.space[0]; ++z) {
        for (Index y = 0; y < rows.size(); y += together) {
          const Index start = extents.row_start(band.image, first_z + z, rows.begin + y) + columns.begin;
          writer_->write(worker, {start, start + together * columns.size()},
                         result + z * plane_floats_ + y * row_floats_);
        }
      }
    }
  }

  std::unique_ptr<Reader> data_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Bands> bands_;
  std::vector<PhaseProduct> products_;
  std::vector<Index> data_cells_;
  std::vector<Index> result_cells_;
  std::size_t filters_input_ = 0;
  Index groups_ = 1;
  Index group_stride_ = 0;  ///< In the weight tensor.
  Index group_floats_ = 0;  ///< In the packed filters.
  Index row_floats_ = 0;
  Index plane_floats_ = 0;
  Index band_floats_ = 0;
  Index result_at_ = 0;
  Index worker_floats_ = 0;
};

}  // namespace

Offer make_direct(const Node& node, const CpuDevice& device) {
  const ConvProblem problem(node);
  if (problem.gives_result && problem.gives_weight_grad)
    return decline("the direct algorithm runs one gradient at a time");
  return problem.gives_result ? accept<DirectKernel>(node, device) : make_direct_weight_grad(node, device);
}

}  // namespace lamina::cpu
