// Winograd convolution for 3x3 filters, in all three directions.
//
// A block of tiles is read and transformed, multiplied position by position, transformed back and
// written while it stays in the cache. The weight gradient multiplies the same transformed dy by
// transformed tiles of x, so when both gradients run together they share that work.

#include "conv/winograd/winograd.hpp"

#include "conv/problem.hpp"
#include "conv/winograd/filters.hpp"
#include "conv/winograd/tiling.hpp"

namespace lamina::cpu {
namespace {

constexpr Index tiles_in_block = 48;
constexpr Index tiles_in_shared_block = 128;
constexpr Index most_private_filter_floats = Index{1} << 21;

/// A block's transformed tiles.
struct TileBuffer {
  Index at = 0;  ///< In a team's workspace.
  Index tile = 0;
  Index position = 0;
  std::vector<Index> rows;  ///< The offset of each tile.

  TileBuffer() = default;
  /// An odd number of cache lines between tiles spreads a product's rows over all the cache's sets.
  TileBuffer(WorkspaceLayout& layout, Index tiles, Index positions, Index channels)
      : tile((ceil_div(positions * channels, line_floats) | 1) * line_floats),
        position(channels),
        rows(spaced(tiles, tile)) {
    at = layout.reserve(tiles * tile);
  }
};

/// A few rows of pixels on their way in or out.
struct RowBuffer {
  Index at = 0;  ///< In a worker's workspace.
  Index pitch = 0;
};

class WinogradKernel final : public ConvKernel {
 public:
  WinogradKernel(const Node& node, const CpuDevice& device, Index tile)
      : ConvKernel(node, device),
        tile_(tile),
        side_(tile + 2),
        transforms_(winograd_for(device.simd().set, tile)) {
    const ConvProblem problem(node);
    result_ = Extents(problem.result_shape);
    data_channels_ = problem.data.shape[1];
    shared_ = should_share(problem);
  }

  [[nodiscard]] std::string variant() const override {
    return std::string(tile_ == 2 ? "winograd 2x2" : "winograd 4x4") + (shared_ ? " shared" : "");
  }

  Resources prepare(const Node& node) override {
    using Use = WinogradFilters::Use;
    const ConvProblem problem(node);
    const Shape& pad = problem.conv.window.pad_before;
    pad_ = problem.backward ? std::array{2 - pad[0], 2 - pad[1]} : std::array{pad[0], pad[1]};
    tiling_ = std::make_unique<Tiling>(result_, tile_, shared_ ? 1 : device_->threads(),
                                       shared_ ? tiles_in_shared_block : tiles_in_block);
    data_ = std::make_unique<Reader>(node, problem.data, *device_);

    Resources resources;
    if (problem.gives_result) {
      writer_ = std::make_unique<Writer>(node, problem.result, *device_);
      filters_ = std::make_unique<WinogradFilters>(
          problem.weights, problem.backward ? Use::input_grad : Use::forward, *device_, transforms_, tile_);
      resources.packings.push_back(
          pack_weights(node, problem.weights, filters_->floats(),
                       std::bind_front(&WinogradFilters::transform, filters_.get())));
      filters_input_ = resources.packings[0].input;
    }
    if (problem.gives_weight_grad) {
      x_ = std::make_unique<Reader>(node, problem.x, *device_);
      sums_ = std::make_unique<WinogradFilters>(problem.weight_grad, Use::weight_grad, *device_, transforms_,
                                                tile_);
      weight_grad_output_ = position_of(problem.weight_grad, node.outputs);
      channel_rows_ = spaced(result_.channels, 1);
      sum_rows_ = spaced(result_.channels, sums_->panel());
    }
    resources.workspace_bytes = bytes_of(lay_out_workspace());
    return resources;
  }

  void run(const Arguments& arguments) override {
    workspace_ = arguments.workspace.data<float>();
    data_->begin(arguments);
    if (x_) x_->begin(arguments);
    if (writer_) {
      writer_->begin(arguments);
      packed_ = arguments.inputs[filters_input_].data<float>();
    }
    if (shared_) {
      run_shared();
    } else {
      device_->parallel(teams(), [&](Index worker) { run_alone(worker); });
    }
    if (writer_) writer_->end();
    if (sums_) {
      sums_->transform_back(team_space(0) + sums_at_, teams(), team_floats_,
                            arguments.outputs[weight_grad_output_].data<float>());
    }
  }

 private:
  [[nodiscard]] Index teams() const { return std::ssize(tiling_->blocks); }
  [[nodiscard]] Index positions() const { return side_ * side_; }
  [[nodiscard]] Index padded(Index channels) const { return round_up(channels, simd_.lanes); }
  [[nodiscard]] float* team_space(Index team) const { return workspace_ + team * team_floats_; }
  [[nodiscard]] float* worker_space(Index worker) const {
    return team_space(teams()) + worker * worker_floats_;
  }

  /// Each thread works alone while the filters stay in the caches. Past that, the threads share large blocks
  /// and split the positions, so that the filters and their gradient pass through memory only once a block.
  /// They also share where there are too few tiles to go round.
  [[nodiscard]] bool should_share(const ConvProblem& problem) const {
    const Index passes = problem.gives_result && problem.gives_weight_grad ? 2 : 1;
    const Index filter_floats = passes * positions() * data_channels_ * result_.channels;
    const Index tiles = result_.images * ceil_div(result_.height(), tile_) * ceil_div(result_.width(), tile_);
    return filter_floats > most_private_filter_floats || (tiles < tiles_in_block / 2 * device_->threads() &&
                                                          filter_floats > most_private_filter_floats / 16);
  }

  Index lay_out_workspace() {
    WorkspaceLayout team;
    data_tiles_ = {team, tiling_->largest_block, positions(), padded(data_channels_)};
    result_tiles_ = {team, tiling_->largest_block, positions(), padded(result_.channels)};
    sums_at_ = team.reserve(sums_ ? sums_->floats() : 0);
    team_floats_ = team.floats();

    WorkspaceLayout worker;
    const Index columns = tiling_->widest_row * tile_;
    data_rows_.pitch = (columns + 2) * data_channels_;
    data_rows_.at = worker.reserve(side_ * data_rows_.pitch);
    // Where no tile writes past its row, the rows can lie as they do in the tensor.
    const bool exact = columns == result_.width() && padded(result_.channels) == result_.channels;
    result_rows_.pitch = columns * result_.channels + (exact ? 0 : line_floats);
    result_rows_.at = worker.reserve(tile_ * result_rows_.pitch);
    worker_floats_ = worker.floats();
    return teams() * team_floats_ + device_->threads() * worker_floats_;
  }

  void run_alone(Index worker) {
    const std::vector<TileBlock>& blocks = tiling_->blocks[worker];
    for (std::size_t number = 0; number < blocks.size(); ++number) {
      const TileBlock& block = blocks[number];
      for (Index row = block.rows.begin; row < block.rows.end; ++row) {
        read_tiles(worker, worker, tiling_->rows[row], row > blocks[0].rows.begin);
      }
      Prefetch prefetch = anticipate(block, number + 1 < blocks.size() ? &blocks[number + 1] : nullptr);
      for (Index position = 0; position < positions(); ++position) {
        multiply(worker, block, position, number > 0, &prefetch);
      }
      for (Index row = block.rows.begin; row < block.rows.end && writer_; ++row) {
        write_tiles(worker, worker, tiling_->rows[row]);
      }
    }
  }

  void run_shared() {
    const Index workers = device_->threads();
    bool accumulate = false;
    for (const TileBlock& block : tiling_->blocks[0]) {
      device_->parallel(workers, [&](Index worker) {
        const Range mine = block.rows.share(worker, workers);
        for (Index row = mine.begin; row < mine.end; ++row)
          read_tiles(0, worker, tiling_->rows[row], row > mine.begin);
      });
      device_->parallel(positions(),
                        [&](Index position) { multiply(0, block, position, accumulate, nullptr); });
      accumulate = true;
      if (!writer_) continue;
      device_->parallel(workers, [&](Index worker) {
        const Range mine = block.rows.share(worker, workers);
        for (Index row = mine.begin; row < mine.end; ++row) write_tiles(0, worker, tiling_->rows[row]);
      });
    }
  }

  /// What this block will write and the next will read.
  [[nodiscard]] Prefetch anticipate(const TileBlock& block, const TileBlock* next) const {
    Prefetch prefetch;
    if (tiling_->rows[0].columns.size() < result_.width()) return prefetch;
    const auto add = [&](const Port& port, const TileBlock& of, Index shift) {
      const Extents& extents = port.extents();
      const auto pixel = [&](Index image, Index y) {
        return extents.row_start(image, 0, std::clamp<Index>(y == 0 ? 0 : y + shift, 0, extents.height()));
      };
      const TileRow& first = tiling_->rows[of.rows.begin];
      const TileRow& last = tiling_->rows[of.rows.end - 1];
      port.anticipate({pixel(first.image, first.rows.begin), pixel(last.image, last.rows.end)}, prefetch);
    };
    if (next != nullptr) add(*data_, *next, 2 - pad_[0]);
    if (next != nullptr && x_) add(*x_, *next, 0);
    if (writer_) add(*writer_, block, 0);
    const auto register_tiles = [&](Index rows, Index columns) {
      return ceil_div(rows, simd_.tile_rows + 1) * ceil_div(columns, simd_.widest_panel);
    };
    prefetch.spread_over(positions() * ((writer_ ? register_tiles(block.ends.back(), result_.channels) : 0) +
                                        (x_ ? register_tiles(result_.channels, data_channels_) : 0)));
    return prefetch;
  }

  /// Calls `visit(pixels, tiles, count, is_short)` for a row's full tiles, then for its short ones.
  template <class Visit>
  void for_each_run(const TileRow& row, const Tiles<float>& pixels, float* team, const TileBuffer& buffer,
                    Visit visit) const {
    float* start = pixels.data;
    for (const TileRun& run : row.runs) {
      const bool is_short = &run != row.runs.data();
      const Index step = (is_short ? tile_ - 1 : tile_) * pixels.column;
      if (run.count > 0) {
        visit(Tiles<float>{start, step, pixels.row, pixels.column},
              Tiles<float>{team + buffer.at + run.slot * buffer.tile, buffer.tile, side_ * buffer.position,
                           buffer.position},
              run.count, is_short);
      }
      start += run.count * step;
    }
  }

  static Tiles<const float> source(const Tiles<float>& tiles) {
    return {tiles.data, tiles.tile, tiles.row, tiles.column};
  }

  /// The outputs that a row's tiles span, which may reach past the tensor.
  [[nodiscard]] Range spanned_columns(const TileRow& row) const {
    return {row.columns.begin,
            row.columns.begin + row.runs[0].count * tile_ + row.runs[1].count * (tile_ - 1)};
  }

  [[nodiscard]] bool rows_are_contiguous() const {
    return result_rows_.pitch == result_.width() * result_.channels;
  }

  /// `follows` says that the worker has just read the row before this one in the list.
  void read_tiles(Index team, Index worker, const TileRow& row, bool follows) {
    float* pixels = worker_space(worker) + data_rows_.at;
    const Index pitch = data_rows_.pitch;
    Index line = 0;
    if (follows && row.continues) {
      line = 2;
      std::copy_n(pixels + (&row - 1)->rows.size() * pitch, line * pitch, pixels);
    }
    const Range columns = spanned_columns(row);
    for (; line < (row.is_short ? side_ - 1 : side_); ++line) {
      data_->read_padded(worker, row.image, 0, row.rows.begin + line - pad_[0],
                         {columns.begin - pad_[1], columns.end + 2 - pad_[1]}, pixels + line * pitch);
    }
    for_each_run(row, {pixels, 0, pitch, data_channels_}, team_space(team), data_tiles_,
                 [&](const auto& from, const auto& to, Index count, bool /*is_short*/) {
                   transforms_.data({source(from), to, count, data_channels_});
                 });
    if (x_) read_x_tiles(team, worker, row);
  }

  void read_x_tiles(Index team, Index worker, const TileRow& row) {
    float* pixels = worker_space(worker) + result_rows_.at;
    Index line = 0;
    if (rows_are_contiguous()) {
      line = row.rows.size();
      const Index start = result_.row_start(row.image, 0, row.rows.begin);
      x_->read(worker, {start, start + line * result_.width()}, pixels);
    }
    for (; line < tile_; ++line) {
      x_->read_padded(worker, row.image, 0, line < row.rows.size() ? row.rows.begin + line : -1,
                      spanned_columns(row), pixels + line * result_rows_.pitch);
    }
    for_each_run(row, {pixels, 0, result_rows_.pitch, result_.channels}, team_space(team), result_tiles_,
                 [&](const auto& from, const auto& to, Index count, bool is_short) {
                   transforms_.result_adjoint({source(from), to, count, result_.channels, is_short});
                 });
  }

  void write_tiles(Index team, Index worker, const TileRow& row) {
    float* pixels = worker_space(worker) + result_rows_.at;
    for_each_run(row, {pixels, 0, result_rows_.pitch, result_.channels}, team_space(team), result_tiles_,
                 [&](const auto& to, const auto& from, Index count, bool /*is_short*/) {
                   transforms_.result({source(from), to, count, result_.channels});
                 });
    const Index together = rows_are_contiguous() ? row.rows.size() : 1;
    for (Index line = 0; line < row.rows.size(); line += together) {
      const Index start = result_.row_start(row.image, 0, row.rows.begin + line) + row.columns.begin;
      writer_->write(worker, {start, start + together * row.columns.size()},
                     pixels + line * result_rows_.pitch);
    }
  }

  /// The weight gradient goes first, since the result then takes the place of x's tiles.
  void multiply(Index team, const TileBlock& block, Index position, bool accumulate,
                Prefetch* prefetch) const {
    static constexpr std::array<Index, 1> one_run = {0};
    const Range tiles = block.tiles_at(position >= positions() - side_, position % side_ == side_ - 1);
    const auto first_tile = [&](const TileBuffer& buffer) {
      return team_space(team) + buffer.at + position * buffer.position + tiles.begin * buffer.tile;
    };
    if (sums_) {
      simd_.multiply({.columns = padded(data_channels_),
                      .panel = sums_->panel(),
                      .a = first_tile(result_tiles_),
                      .a_rows = channel_rows_,
                      .a_runs = std::span(one_run).first(tiles.size() > 0 ? 1 : 0),
                      .depth = tiles.size(),
                      .a_step = result_tiles_.tile,
                      .b = first_tile(data_tiles_),
                      .b_step = data_tiles_.tile,
                      .b_panel = sums_->panel(),
                      .c = team_space(team) + sums_at_ + position * sums_->position_floats(),
                      .c_rows = sum_rows_.data(),
                      .c_panel = sums_->panel_floats(),
                      .accumulate = accumulate,
                      .prefetch = prefetch});
    }
    if (filters_) {
      simd_.multiply({.columns = padded(result_.channels),
                      .panel = filters_->panel(),
                      .a = first_tile(data_tiles_),
                      .a_rows = std::span(data_tiles_.rows).first(tiles.size()),
                      .a_runs = one_run,
                      .depth = data_channels_,
                      .b = packed_ + position * filters_->position_floats(),
                      .b_step = filters_->panel(),
                      .b_panel = filters_->panel_floats(),
                      .c = first_tile(result_tiles_),
                      .c_rows = result_tiles_.rows.data(),
                      .c_panel = filters_->panel(),
                      .prefetch = prefetch});
    }
  }

  Index tile_;
  Index side_;
  WinogradTransforms transforms_;
  Extents result_;
  Index data_channels_ = 0;
  std::array<Index, 2> pad_{};
  bool shared_ = false;
  std::unique_ptr<Tiling> tiling_;

  std::unique_ptr<Reader> data_;
  // For the result:
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<WinogradFilters> filters_;
  std::size_t filters_input_ = 0;
  // For the weight gradient:
  std::unique_ptr<Reader> x_;
  std::unique_ptr<WinogradFilters> sums_;
  std::size_t weight_grad_output_ = 0;
  std::vector<Index> channel_rows_;
  std::vector<Index> sum_rows_;

  TileBuffer data_tiles_;
  TileBuffer result_tiles_;
  Index sums_at_ = 0;
  Index team_floats_ = 0;
  RowBuffer data_rows_;
  RowBuffer result_rows_;
  Index worker_floats_ = 0;

  // For the run under way:
  float* workspace_ = nullptr;
  const float* packed_ = nullptr;
};

}  // namespace

Offer make_winograd(const Node& node, const CpuDevice& device, Index tile) {
  return accept<WinogradKernel>(node, device, tile);
}

}  // namespace lamina::cpu
