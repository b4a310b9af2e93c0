#include "conv/winograd/kernel.hpp"

#include "simd/tap_product.hpp"

namespace lamina::cpu {
namespace {

std::span<const Index> one_run_if(bool wanted) {
  static constexpr std::array<Index, 1> run = {0};
  return std::span(run).first(wanted ? 1 : 0);
}

}  // namespace

std::string WinogradKernel::variant() const {
  return std::string("winograd F(")
      .append(std::to_string(folding_.form.tile()))
      .append(",")
      .append(std::to_string(folding_.form.taps))
      .append(")");
}

Index WinogradKernel::tile_floats(const ConvProblem& problem) const {
  return folding_.form.positions() * (folding_.parts(&FoldedAxis::data) * problem.data.shape[1] +
                                      folding_.parts(&FoldedAxis::result) * problem.result_shape[1]);
}

void WinogradKernel::set_up(const Node& node, Tiling tiling, FilterShape shape) {
  using Use = WinogradFilters::Use;
  const ConvProblem problem(node);
  tiling_ = std::make_unique<Tiling>(std::move(tiling));
  data_tiles_ =
      std::make_unique<TileBuffer>(folding_, *tiling_, &FoldedAxis::data, problem.data.shape[1], simd_.lanes);
  result_tiles_ = std::make_unique<TileBuffer>(
      folding_, *tiling_, &FoldedAxis::result, problem.result_shape[1],
      shape == FilterShape::narrow ? TapProduct::vectors * simd_.lanes : simd_.lanes);
  data_ = std::make_unique<TileReader>(node, problem.data, *device_, folding_, *tiling_, &FoldedAxis::data,
                                       *data_tiles_);
  if (problem.gives_result) {
    writer_ =
        std::make_unique<TileWriter>(node, problem.result, *device_, folding_, *tiling_, *result_tiles_);
    filters_ = std::make_unique<WinogradFilters>(problem, folding_, Use::result, *device_, shape);
  }
  if (problem.gives_weight_grad) {
    x_ = std::make_unique<TileReader>(node, problem.x, *device_, folding_, *tiling_, &FoldedAxis::result,
                                      *result_tiles_);
    sums_ = std::make_unique<WinogradFilters>(problem, folding_, Use::weight_grad, *device_, shape);
    weight_grad_output_ = position_of(problem.weight_grad, node.outputs);
    channel_rows_ = spaced(result_tiles_->position, 1);
    sum_rows_ = spaced(result_tiles_->position, sums_->panel());
  }
}

void WinogradKernel::begin(const Arguments& arguments) {
  data_->begin(arguments);
  if (x_) x_->begin(arguments);
  if (writer_) writer_->begin(arguments);
}

// The data's lines last from one row to the next, but x's and the result's take turns after them.
Index WinogradKernel::staged_floats() const {
  return round_up(data_->staged_floats(), line_floats) +
         std::max(x_ ? x_->staged_floats() : 0, writer_ ? writer_->staged_floats() : 0);
}

void WinogradKernel::read(Index worker, const Tiles& tiles, Range rows, bool follows, float* staged) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    data_->read(worker, tiling_->rows[row], follows || row > rows.begin, staged, tiles.data);
    if (x_)
      x_->read(worker, tiling_->rows[row], false, staged + round_up(data_->staged_floats(), line_floats),
               tiles.result);
  }
}

void WinogradKernel::write(Index worker, const Tiles& tiles, Range rows, float* staged,
                           std::optional<Range> channels) {
  for (Index row = rows.begin; row < rows.end; ++row)
    writer_->write(worker, tiling_->rows[row],
                   channels.value_or(Range{0, filters_->groups() * filters_->columns()}),
                   staged + round_up(data_->staged_floats(), line_floats), tiles.result);
}

void WinogradKernel::slide(const Tiles& tiles, Index row, Index column, const Matrix& matrix,
                           const float* filters, Prefetch* prefetch, bool streams) const {
  const FilterBlock& block = *matrix.block;
  const bool sets = block.is_first && matrix.rows.begin == 0;
  const bool meets = block.meets(row, column, side());
  if (!sets && !meets) return;
  const Range needy = tiles.block->tiles_at(row == side() - 1, column == side() - 1);
  const Index position = row * side() + column;
  // Where one block gives all the columns, whole vectors of them may be stored.
  const bool has_room = filters_->groups() == 1 && folding_.parts(&FoldedAxis::result) == 1;
  simd_.multiply({.columns = has_room ? round_up(matrix.columns.size(), simd_.lanes) : matrix.columns.size(),
                  .panel = filters_->panel(),
                  .a = tiles.data + position * data_tiles_->position + needy.begin * data_tiles_->tile +
                       block.row_channel + matrix.rows.begin,
                  .a_rows = std::span(data_tiles_->rows).first(needy.size()),
                  .a_runs = one_run_if(meets),
                  .depth = matrix.rows.size(),
                  .b = filters,
                  .b_step = filters_->panel(),
                  .b_panel = matrix.panel_floats,
                  .b_streams = streams,
                  .c = tiles.result + position * result_tiles_->position + needy.begin * result_tiles_->tile +
                       block.column_channel + matrix.columns.begin,
                  .c_rows = result_tiles_->rows.data(),
                  .c_panel = filters_->panel(),
                  .accumulate = !sets,
                  .prefetch = prefetch});
}

void WinogradKernel::pair(const Tiles& tiles, Index row, Index column, const Matrix& matrix, float* sums,
                          bool accumulate, Prefetch* prefetch) const {
  const FilterBlock& block = *matrix.block;
  if (!block.meets(row, column, side())) return;
  const Range needy = tiles.block->tiles_at(row == side() - 1, column == side() - 1);
  const Index position = row * side() + column;
  simd_.multiply({.columns = round_up(matrix.columns.size(), simd_.lanes),
                  .panel = sums_->panel(),
                  .a = tiles.result + position * result_tiles_->position + needy.begin * result_tiles_->tile +
                       block.row_channel + matrix.rows.begin,
                  .a_rows = std::span(channel_rows_).first(matrix.rows.size()),
                  .a_runs = one_run_if(needy.size() > 0),
                  .depth = needy.size(),
                  .a_step = result_tiles_->tile,
                  .b = tiles.data + position * data_tiles_->position + needy.begin * data_tiles_->tile +
                       block.column_channel + matrix.columns.begin,
                  .b_step = data_tiles_->tile,
                  .b_panel = sums_->panel(),
                  .c = sums,
                  .c_rows = sum_rows_.data(),
                  .c_panel = matrix.panel_floats,
                  .accumulate = accumulate,
                  .prefetch = prefetch});
}

}  // namespace lamina::cpu
