#include "conv/winograd/kernel.hpp"

namespace lamina::cpu {
namespace {

/// A block's tiles take about this much of the second-level cache.
constexpr Index block_floats = Index{96} << 10U;
constexpr Index most_tiles = 96;

/// Larger filters come from a slower cache in each block.
constexpr Index most_near_floats = Index{1} << 16U;

/// The weight gradient is summed over runs of so many blocks, so that its rounding grows slowly with the
/// batch.
constexpr std::size_t blocks_in_run = 64;

/// Room for the taps of a piece, on the stack.
constexpr Index piece_floats = 384 * widest_panel_of_all;

/// Transformed filters, or their gradient: for each position, each block's matrix in panels.
class Transformed {
 public:
  Transformed(const WinogradFilters& filters, WinogradForm form, const CpuDevice& device)
      : filters_(&filters),
        device_(&device),
        side_(form.side),
        rows_(std::ssize(filters.blocks(0)[0].parts) * filters.channels()),
        group_blocks_(std::ssize(filters.blocks(0))) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index panel_floats() const { return rows_ * filters_->panel(); }
  /// The spare line keeps the positions from competing for the same cache sets.
  [[nodiscard]] Index position_floats() const {
    return filters_->groups() * group_blocks_ * block_floats() + line_floats;
  }
  [[nodiscard]] Index floats() const { return side_ * side_ * position_floats(); }

  /// Calls `visit(row, column, block, offset of its matrix)` for every position.
  template <class Visit>
  void for_each_matrix(Visit visit) const {
    for (Index row = 0; row < side_; ++row) {
      for (Index column = 0; column < side_; ++column) {
        Index offset = (row * side_ + column) * position_floats();
        for (Index group = 0; group < filters_->groups(); ++group) {
          for (const FilterBlock& block : filters_->blocks(group))
            visit(row, column, block, std::exchange(offset, offset + block_floats()));
        }
      }
    }
  }

  void make(const float* weights, float* transformed) const {
    for_each_piece([&](const Piece& piece, float* taps) {
      filters_->gather(weights, piece, taps);
      for_each_row(piece, [&](const SmallFilter& filter, Index row, Index offset) {
        filters_->transform(piece, filter, row, taps, transformed + offset, position_floats());
      });
    });
  }

  /// Adds up the sums of some workers, which lie `stride` apart, and takes them back to a weight tensor.
  void take_back(float* sums, Index workers, Index stride, float* weight_grad) const {
    for_each_piece([&](const Piece& piece, float* taps) {
      std::fill_n(taps, piece.channels.size() * filters_->channel_floats(), 0.F);
      for_each_row(piece, [&](const SmallFilter& filter, Index row, Index offset) {
        for (Index column = 0; column < side_; ++column) {
          add_partial_sums(sums + offset + column * position_floats(),
                           piece.channels.size() * filters_->panel(), workers, stride);
        }
        filters_->transform_back(piece, filter, row, sums + offset, position_floats(), taps);
      });
      filters_->scatter(taps, piece, weight_grad);
    });
  }

 private:
  using Piece = WinogradFilters::Piece;

  [[nodiscard]] Index block_floats() const { return filters_->panels() * panel_floats(); }

  template <class Visit>
  void for_each_piece(Visit visit) const {
    const Index channels = std::min<Index>(piece_floats / filters_->channel_floats(), 16);
    const int workers = device_->workers_for(floats());
    device_->parallel(workers, [&](Index worker) {
      alignas(line_bytes) std::array<float, piece_floats> taps;
      const Range mine = Range{0, filters_->pieces(channels)}.share(worker, workers);
      for (Index number = mine.begin; number < mine.end; ++number)
        visit(filters_->piece(number, channels), taps.data());
    });
  }

  /// Calls `visit(small filter, row of positions, offset)` for all that a piece has a part in.
  template <class Visit>
  void for_each_row(const Piece& piece, Visit visit) const {
    Index start = piece.group * group_blocks_ * block_floats() + piece.panel * panel_floats();
    for (const FilterBlock& block : filters_->blocks(piece.group)) {
      for (Index part = 0; part < std::ssize(block.parts); ++part) {
        const Index offset = start + (part * filters_->channels() + piece.channels.begin) * filters_->panel();
        for (Index row = 0; row < side_; ++row)
          visit(block.parts[part], row, offset + row * side_ * position_floats());
      }
      start += block_floats();
    }
  }

  const WinogradFilters* filters_;
  const CpuDevice* device_;
  Index side_;
  Index rows_;  ///< Of each block's matrix.
  Index group_blocks_;
};

class ResidentKernel final : public WinogradKernel {
 public:
  using WinogradKernel::WinogradKernel;

  Resources prepare(const Node& node) override {
    const ConvProblem problem(node);
    const Index workers = device_->workers_for(multiply_adds(node) / simd_.lanes);
    const Index tiles =
        std::clamp(block_floats / tile_floats(problem), fewest_tiles_in_resident_block, most_tiles);
    set_up(node, Tiling(folding_, workers, workers, tiles), FilterShape::stacked);

    Resources resources;
    if (filters_) {
      packed_ = std::make_unique<Transformed>(*filters_, folding_.form, *device_);
      resources.packings.push_back(pack_weights(node, problem.weights, packed_->floats(),
                                                std::bind_front(&Transformed::make, packed_.get())));
      filters_input_ = resources.packings[0].input;
    }
    if (sums_) summed_ = std::make_unique<Transformed>(*sums_, folding_.form, *device_);

    WorkspaceLayout layout;
    layout.reserve(tiles_floats());
    staged_at_ = layout.reserve(staged_floats());
    sums_at_ = layout.reserve(summed_ ? summed_->floats() : 0);
    run_at_ = layout.reserve(
        summed_ && std::ranges::any_of(tiling_->blocks,
                                       [](const auto& own) { return own.size() > blocks_in_run; })
            ? summed_->floats()
            : 0);
    worker_floats_ = layout.floats();
    resources.workspace_bytes = bytes_of(std::ssize(tiling_->blocks) * worker_floats_);
    return resources;
  }

  void run(const Arguments& arguments) override {
    auto* workspace = arguments.workspace.data<float>();
    const float* filters = packed_ ? arguments.inputs[filters_input_].data<float>() : nullptr;
    const Index workers = std::ssize(tiling_->blocks);
    begin(arguments);
    device_->parallel(workers,
                      [&](Index worker) { work(worker, workspace + worker * worker_floats_, filters); });
    if (writer_) writer_->end();
    if (summed_) {
      summed_->take_back(workspace + sums_at_, workers, worker_floats_,
                         arguments.outputs[weight_grad_output_].data<float>());
    }
  }

 private:
  void work(Index worker, float* space, const float* filters) {
    const std::vector<TileBlock>& blocks = tiling_->blocks[worker];
    for (std::size_t number = 0; number < blocks.size(); ++number) {
      const Tiles tiles = tiles_in(space, blocks[number]);
      read(worker, tiles, tiles.block->rows, number > 0, space + staged_at_);
      Prefetch prefetch =
          anticipate(blocks[number], number + 1 < blocks.size() ? &blocks[number + 1] : nullptr);
      // The weight gradient goes first, since the result then takes the place of x's tiles.
      if (summed_) add_to_sums(tiles, number, number + 1 == blocks.size(), space, prefetch);
      if (!packed_) continue;
      packed_->for_each_matrix([&](Index row, Index column, const FilterBlock& block, Index offset) {
        slide(tiles, row, column,
              {&block, {0, packed_->rows()}, {0, filters_->columns()}, packed_->panel_floats()},
              filters + offset, &prefetch, packed_->floats() > most_near_floats);
      });
      write(worker, tiles, tiles.block->rows, space + staged_at_);
    }
  }

  /// The first run's sums are the total, to which each later run's are added.
  void add_to_sums(const Tiles& tiles, std::size_t number, bool is_last, float* space,
                   Prefetch& prefetch) const {
    const Index at = number < blocks_in_run ? sums_at_ : run_at_;
    summed_->for_each_matrix([&](Index row, Index column, const FilterBlock& block, Index offset) {
      pair(tiles, row, column, {&block, {0, summed_->rows()}, {0, sums_->columns()}, summed_->panel_floats()},
           space + at + offset, number % blocks_in_run > 0, &prefetch);
    });
    if (at == run_at_ && (is_last || (number + 1) % blocks_in_run == 0))
      add_partial_sums(space + sums_at_, summed_->floats(), 2, run_at_ - sums_at_);
  }

  /// What this block will write and the next will read.
  [[nodiscard]] Prefetch anticipate(const TileBlock& block, const TileBlock* next) const {
    Prefetch prefetch;
    const auto add = [&](const auto& port, const TileBlock* of) {
      if (port && of != nullptr)
        port->anticipate(tiling_->rows[of->rows.begin], tiling_->rows[of->rows.end - 1], prefetch);
    };
    add(data_, next);
    add(x_, next);
    add(writer_, &block);
    const auto register_tiles = [&](const WinogradFilters& filters, Index rows) {
      return filters.groups() * std::ssize(filters.blocks(0)) * simd_.tiles(rows, filters.columns());
    };
    // The last row of positions may have no products.
    prefetch.spread_over((side() - 1) * side() *
                         ((packed_ ? register_tiles(*filters_, block.ends.back()) : 0) +
                          (summed_ ? register_tiles(*sums_, summed_->rows()) : 0)));
    return prefetch;
  }

  std::unique_ptr<Transformed> packed_;
  std::unique_ptr<Transformed> summed_;
  std::size_t filters_input_ = 0;
  Index staged_at_ = 0;
  Index sums_at_ = 0;
  Index run_at_ = 0;
  Index worker_floats_ = 0;
};

}  // namespace

Offer make_resident_winograd(const Node& node, const CpuDevice& device, WinogradForm form) {
  return accept<ResidentKernel>(node, device, form);
}

}  // namespace lamina::cpu
