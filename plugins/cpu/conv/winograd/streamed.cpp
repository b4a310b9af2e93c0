// Transformed filters are several times the size of the taps. Where they would not stay in the cache, reading
// them takes longer than transforming the taps afresh, a row of positions at a time, for each block of tiles.

#include "conv/winograd/kernel.hpp"

namespace lamina::cpu {
namespace {

using Piece = WinogradFilters::Piece;

/// A piece's taps stay in the second-level cache while each row of positions is made from them.
constexpr Index piece_floats = 64 * 9 * 64;

class StreamedKernel final : public WinogradKernel {
 public:
  using WinogradKernel::WinogradKernel;

  [[nodiscard]] std::string variant() const override { return WinogradKernel::variant() + " streamed"; }

  Resources prepare(const Node& node) override {
    const ConvProblem problem(node);
    workers_ = device_->workers_for(multiply_adds(node) / simd_.lanes);
    set_up(node, Tiling(folding_, 1, workers_, tiles_in_streamed_block), FilterShape::wide);
    piece_channels_ =
        std::max<Index>(piece_floats / (element_count(problem.conv.window.kernel) * widest_panel_of_all), 1);
    position_floats_ = piece_channels_ * simd_.widest_panel + line_floats;

    Resources resources;
    if (filters_) {
      resources.packings.push_back(pack_weights(node, problem.weights, filters_->floats(),
                                                std::bind_front(&WinogradFilters::pack, filters_.get())));
      filters_input_ = resources.packings[0].input;
    }

    WorkspaceLayout worker;
    worker.reserve(staged_floats());
    positions_at_ = worker.reserve(side() * position_floats_);
    taps_at_ = worker.reserve(sums_ ? piece_channels_ * sums_->channel_floats() : 0);
    worker_floats_ = worker.floats();
    WorkspaceLayout layout;
    layout.reserve(tiles_floats());
    sums_at_ = layout.reserve(sums_ && blocks().size() > 1 ? sums_->floats() : 0);
    workers_at_ = layout.reserve(workers_ * worker_floats_);
    resources.workspace_bytes = bytes_of(layout.floats());
    return resources;
  }

  void run(const Arguments& arguments) override {
    auto* workspace = arguments.workspace.data<float>();
    const auto in_parallel = [&](auto task) {
      device_->parallel(
          workers_, [&](Index worker) { task(worker, workspace + workers_at_ + worker * worker_floats_); });
    };
    begin(arguments);
    for (const TileBlock& block : blocks()) {
      const Tiles tiles = tiles_in(workspace, block);
      in_parallel([&](Index worker, float* space) {
        read(worker, tiles, block.rows.share(worker, workers_), false, space);
      });
      if (sums_) {
        in_parallel([&](Index worker, float* space) {
          sum_share(worker, tiles, space, workspace + sums_at_,
                    arguments.outputs[weight_grad_output_].data<float>());
        });
      }
      if (!filters_) continue;
      in_parallel([&](Index worker, float* space) {
        slide_share(worker, tiles, arguments.inputs[filters_input_].data<float>(), space + positions_at_);
      });
      in_parallel([&](Index worker, float* space) {
        write(worker, tiles, block.rows.share(worker, workers_), space);
      });
    }
    if (writer_) writer_->end();
  }

 private:
  [[nodiscard]] const std::vector<TileBlock>& blocks() const { return tiling_->blocks[0]; }

  [[nodiscard]] static Matrix matrix_of(const WinogradFilters& filters, const FilterBlock& block,
                                        const Piece& piece) {
    const Index first = piece.panel * filters.panel();
    return {&block, piece.channels, {first, std::min(first + filters.panel(), filters.columns())}};
  }

  /// A worker takes whole panels where it can, and else some rows of positions of one.
  void slide_share(Index worker, const Tiles& tiles, const float* packed, float* positions) const {
    const Index panels = filters_->groups() * filters_->panels();
    const Index in_panel = filters_->pieces(piece_channels_) / panels;
    const Range mine = Range{0, panels * side()}.share(worker, workers_);
    if (mine.size() == 0) return;
    const Index end = ceil_div(mine.end, side()) * in_panel;
    for (Index number = mine.begin / side() * in_panel; number < end; ++number) {
      const Index first_row = number / in_panel * side();
      const Range rows{std::max<Index>(mine.begin - first_row, 0), std::min(mine.end - first_row, side())};
      const Piece piece = filters_->piece(number, piece_channels_);
      Prefetch prefetch;
      if (number + 1 < end) {
        const Piece next = filters_->piece(number + 1, piece_channels_);
        prefetch.add(packed + filters_->offset(next), next.channels.size() * filters_->channel_floats());
      }
      slide_piece(tiles, piece, rows, packed + filters_->offset(piece), positions, prefetch);
    }
  }

  void slide_piece(const Tiles& tiles, const Piece& piece, Range rows, const float* taps, float* positions,
                   Prefetch& prefetch) const {
    const std::vector<FilterBlock>& filter_blocks = filters_->blocks(piece.group);
    prefetch.spread_over(std::ssize(filter_blocks) * rows.size() * (side() - 1) *
                         simd_.tiles(tiles.block->ends.back(), filters_->panel()));
    for (const FilterBlock& block : filter_blocks) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        if (block.meets(row, 0, side()))
          filters_->transform(piece, block.parts[0], row, taps, positions, position_floats_);
        for (Index column = 0; column < side(); ++column)
          slide(tiles, row, column, matrix_of(*filters_, block, piece), positions + column * position_floats_,
                &prefetch);
      }
    }
  }

  /// The taps' sums wait in `sums` from block to block, and go to the weight gradient with the last.
  void sum_share(Index worker, const Tiles& tiles, float* space, float* sums, float* weight_grad) const {
    float* positions = space + positions_at_;
    const Range mine = Range{0, sums_->pieces(piece_channels_)}.share(worker, workers_);
    for (Index number = mine.begin; number < mine.end; ++number) {
      const Piece piece = sums_->piece(number, piece_channels_);
      float* taps = blocks().size() > 1 ? sums + sums_->offset(piece) : space + taps_at_;
      if (tiles.block == &blocks().front())
        std::fill_n(taps, piece.channels.size() * sums_->channel_floats(), 0.F);
      for (const FilterBlock& block : sums_->blocks(piece.group)) {
        for (Index row = 0; row < side() && block.meets(row, 0, side()); ++row) {
          for (Index column = 0; column < side(); ++column)
            pair(tiles, row, column, matrix_of(*sums_, block, piece), positions + column * position_floats_,
                 false, nullptr);
          sums_->transform_back(piece, block.parts[0], row, positions, position_floats_, taps);
        }
      }
      if (tiles.block == &blocks().back()) sums_->scatter(taps, piece, weight_grad);
    }
  }

  Index workers_ = 1;
  Index piece_channels_ = 0;
  Index position_floats_ = 0;
  std::size_t filters_input_ = 0;
  Index sums_at_ = 0;
  Index workers_at_ = 0;
  // In a worker's space:
  Index positions_at_ = 0;
  Index taps_at_ = 0;
  Index worker_floats_ = 0;
};

}  // namespace

Offer make_streamed_winograd(const Node& node, const CpuDevice& device, WinogradForm form) {
  return accept<StreamedKernel>(node, device, form);
}

}  // namespace lamina::cpu
