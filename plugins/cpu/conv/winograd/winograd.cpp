#include "conv/winograd/winograd.hpp"

#include <cmath>

#include "conv/winograd/kernel.hpp"
#include "simd/tap_product.hpp"

namespace lamina::cpu {
namespace {

using Way = WinogradChoice::Way;

// Costs are in units of one vector multiply-add. They use no timing, so the same command always takes the
// same algorithm and gives the same bits.

constexpr double store_cost = 3;
/// For each vector of a transformed tile, most of it for moving that through the second-level cache.
constexpr double transform_cost = 12;
/// Of such a vector passing from one core to another.
constexpr double sharing_cost = 14;
/// Of making a vector of transformed filters from the taps.
constexpr double filter_cost = 10;
/// Of a vector of filters that may have left the caches since the last run.
constexpr double memory_cost = 32;
/// Of a vector of filters, and of their gradient, that a block takes from the last-level cache.
constexpr double cached_filter_cost = 2;
constexpr double cached_sum_cost = 12;
/// Of a multiply-add, and of a vector of transformed filters, in a `TapProduct`.
constexpr double split_product_cost = 1.4;
constexpr double split_filter_cost = 2;
/// Transformed filters of up to this many floats stay in a core's own cache.
constexpr double own_cache_floats = 160 << 10;
/// A form that is less exact must be this much faster.
constexpr double margin = 1.08;

double real(Index count) { return static_cast<double>(count); }

class CostModel {
 public:
  CostModel(const ConvProblem& problem, const CpuDevice& device)
      : problem_(&problem),
        lanes_(device.simd().lanes),
        in_pairs_(device.precision() == Precision::bf16),
        threads_(real(device.threads())),
        data_channels_(problem.data.shape[1]),
        result_channels_(problem.result_shape[1]),
        taps_(real(element_count(problem.conv.window.kernel))) {
    const Index groups = problem.conv.groups;
    if (problem.gives_result) {
      result_vectors_ = real(groups) * vectors(result_channels_ / groups);
      products_ += real(data_channels_ / groups) * result_vectors_;
    }
    if (problem.gives_weight_grad) products_ += real(result_channels_) * vectors(data_channels_ / groups);
  }

  [[nodiscard]] double direct() const {
    const Shape& y = problem_->backward ? problem_->data.shape : problem_->result_shape;
    const double pixels = real(element_count(y) / y[1]);
    const double stored = real(element_count(problem_->result_shape) / result_channels_);
    const double filters = taps_ * products_ * (in_pairs_ ? 0.5 : 1);
    return overlapped(pixels * filters + stored * store_cost * result_vectors_, filters);
  }

  [[nodiscard]] double winograd(const Folding& folding, Way way) const {
    const Work work = count(folding);
    const double positions = work.tiles * real(folding.form.positions());
    const double phases = real(folding.parts(&FoldedAxis::result));
    const double data = positions * real(folding.parts(&FoldedAxis::data)) * vectors(data_channels_);
    const double passes = problem_->gives_result && problem_->gives_weight_grad ? 2 : 1;
    const double moved = data + positions * passes * phases * vectors(result_channels_);
    // Wide slices each add their products to the result in turn.
    const bool adds =
        folding.parts(&FoldedAxis::data) > 1 && !stacks_parts(problem_->conv.groups, data_channels_);
    const double stores = adds ? 2 * work.products : positions * phases;
    const double around = moved * transform_cost + stores * result_vectors_ * store_cost;
    const double products = work.products * products_;
    const double filters = work.matrices * products_;

    if (way == Way::split) {
      // Each thread takes whole panels, so some may have more than their share.
      const double panels = std::ceil(result_vectors_ / TapProduct::vectors);
      const double excess = std::ceil(panels / threads_) * threads_ * TapProduct::vectors / result_vectors_;
      return overlapped(around + (products * split_product_cost + filters * split_filter_cost) * excess +
                            (threads_ - 1) * data * transform_cost,
                        taps_ * products_);
    }
    if (way == Way::streamed) {
      const double blocks = std::ceil(work.tiles / real(tiles_in_streamed_block));
      return overlapped(around + products + moved * sharing_cost + blocks * filters * filter_cost,
                        taps_ * products_);
    }
    const double blocks =
        std::max(work.tiles / real(fewest_tiles_in_resident_block), std::min(work.tiles, threads_));
    const double each = (problem_->gives_result ? cached_filter_cost : 0) +
                        (problem_->gives_weight_grad ? cached_sum_cost : 0);
    const double reloads = filters / passes * real(lanes_) > own_cache_floats ? each / passes : 1;
    const double own_sums = problem_->gives_weight_grad ? threads_ * (cached_sum_cost + filter_cost) : 0;
    return overlapped(around + products + filters * (blocks * reloads + own_sums), filters);
  }

 private:
  /// Each counts for one channel of the data and one of the result.
  struct Work {
    double tiles = 0;
    double products = 0;
    double matrices = 0;
  };

  static Work count(const Folding& folding) {
    const WinogradForm form = folding.form;
    const TileAxis down(folding.axes[1].cells, form.tile());
    const TileAxis across(folding.axes[2].cells, form.tile());
    const double planes = real(folding.planes() * folding.axes[2].lattices);
    const auto positions = [&](const TileAxis& axis, const TapSpan& taps) {
      return real(taps.end == form.taps ? axis.positions(form.side) : axis.count * (form.side - 1));
    };
    Work work{.tiles = planes * real(down.count * across.count)};
    for (Index phase = 0; phase < folding.parts(&FoldedAxis::result); ++phase) {
      for (Index slice = 0; slice < folding.parts(&FoldedAxis::data); ++slice) {
        const SmallFilter filter = folding.filter(phase, slice);
        if (filter.empty()) continue;
        work.products += planes * positions(down, filter.down) * positions(across, filter.across);
        work.matrices += real(form.positions());
      }
    }
    return work;
  }

  /// Filters are fetched during the arithmetic, so the longer of the two counts most.
  static double overlapped(double arithmetic, double filters) {
    return std::hypot(arithmetic, filters * memory_cost);
  }

  [[nodiscard]] double vectors(Index channels) const { return real(ceil_div(channels, lanes_)); }

  const ConvProblem* problem_;
  Index lanes_;
  bool in_pairs_;  ///< Whether the direct algorithm multiplies in bf16.
  double threads_;
  Index data_channels_;
  Index result_channels_;
  double taps_;
  double result_vectors_ = 0;
  double products_ = 0;  ///< For one tap of one pixel.
};

/// The widest forms magnify rounding twice as much as the others, and a sum's rounding grows with its length.
bool is_exact_enough(const ConvProblem& problem, const Folding& folding) {
  constexpr Index longest_sum = 192;
  return folding.form.side < WinogradForm::widest ||
         problem.data.shape[1] / problem.conv.groups <= longest_sum;
}

bool can_split(const ConvProblem& problem, const Folding& folding) {
  constexpr Index most_cells = 1024;
  const Window& window = problem.conv.window;
  return folding.form.side == 6 && folding.form.taps == 3 && window.kernel == Shape{3, 3} &&
         window.stride == Shape{1, 1} && problem.conv.groups == 1 && !problem.backward &&
         element_count(problem.result_shape) / problem.result_shape[1] <= most_cells;
}

}  // namespace

std::optional<WinogradChoice> choose_winograd(const ConvProblem& problem, const CpuDevice& device) {
  if (!can_fold(problem)) return {};
  const Window& window = problem.conv.window;
  Index most_taps = 0;
  for (std::size_t axis = window.kernel.size() - 2; axis < window.kernel.size(); ++axis)
    most_taps = std::max(most_taps, ceil_div(window.kernel[axis], window.stride[axis]));

  const CostModel model(problem, device);
  std::optional<WinogradChoice> best;
  double least = model.direct();
  for (Index side = 4; side <= WinogradForm::widest; side += 2) {
    for (Index taps = 2; taps <= std::min(most_taps, side - 1); ++taps) {
      const Folding folding(problem, {side, taps});
      if (!is_exact_enough(problem, folding)) continue;
      for (const Way way : {Way::resident, Way::streamed, Way::split}) {
        if (way == Way::split && !can_split(problem, folding)) continue;
        const double cost =
            model.winograd(folding, way) * (side == WinogradForm::widest ? margin * margin : margin);
        if (cost >= least) continue;
        least = cost;
        best = {folding.form, way};
      }
    }
  }
  return best;
}

Offer make_winograd(const Node& node, const CpuDevice& device, WinogradChoice choice) {
  constexpr std::array makers = {make_resident_winograd, make_streamed_winograd, make_split_winograd};
  return makers.at(static_cast<std::size_t>(choice.way))(node, device, choice.form);
}

}  // namespace lamina::cpu
