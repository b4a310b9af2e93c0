#include "conv/direct/split.hpp"

namespace lamina::cpu {
namespace {

/// What may stay in a core's own cache, of the filters or of a block.
constexpr Index cached_floats = 65536;

}  // namespace

Split::Split(const ConvProblem& problem, bool pairs, Index most_workers) : workers(most_workers) {
  const Extents data(problem.data.shape);
  const Extents result(problem.result_shape);
  const Index data_pixels = data.row_start(data.images, 0, 0);
  const Index result_pixels = result.row_start(result.images, 0, 0);
  // There is a cell for each pixel of y.
  const Index cells = problem.backward && problem.gives_result ? data_pixels : result_pixels;
  const Index weights = (problem.gives_result ? problem.weights : problem.weight_grad).size();

  // With few cells for each, workers would spend their time on reading all the filters, or on adding up
  // gradients of their own.
  const Index fewest_cells = problem.gives_weight_grad ? 256 : 48;
  shared = workers > 1 && cells < fewest_cells * workers && weights >= cached_floats / 4;

  const Index filter_floats =
      (problem.gives_result ? weights / (pairs ? 2 : 1) : 0) + (problem.gives_weight_grad ? weights : 0);
  filters_stream = filter_floats > cached_floats;

  // Larger blocks pass over the filters less often, and smaller ones stay nearer to the core.
  const Index cell_floats = ceil_div(problem.data.size() + element_count(problem.result_shape), cells);
  const Index least = problem.gives_weight_grad ? 96 * (pairs ? 2 : 1) : 64;
  block_cells = std::clamp<Index>((filters_stream ? 98304 : 16384) / cell_floats, least, 512);
}

}  // namespace lamina::cpu
