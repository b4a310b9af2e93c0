#include "conv/chain/division.hpp"

namespace lamina::cpu {
namespace {

/// Estimates a worker's time in units of one vector multiply-add.
class CostModel {
 public:
  CostModel(const Block& block, Index lanes)
      : wide_(block.depthwise.conv.data.shape),
        filtered_(block.depthwise.conv.result_shape),
        window_(block.depthwise.conv.conv.window),
        groups_(block.depthwise.conv.conv.groups),
        inputs_(block.expand ? block.first().weights.size() / wide_.channels : 0),
        outputs_(block.project ? round_up(block.last().result_shape[1], lanes) : 0),
        lanes_(lanes) {}

  [[nodiscard]] Index rows() const { return filtered_.images * filtered_.height(); }
  [[nodiscard]] Index most_slices() const {
    return inputs_ > 0 && outputs_ > 0 ? ceil_div(groups_, lanes_) : 1;
  }

  [[nodiscard]] Index chained(Index bands, Index slices) const {
    const Index band = ceil_div(rows(), bands);
    const Index shared_rows =
        wide_.images % bands == 0 ? 0 : (reach() - window_.stride[0]) / (bands == 2 ? 2 : 1);
    const Index wide = (band * window_.stride[0] + std::max<Index>(shared_rows, 0)) * wide_.width();
    const Index filtered = band * filtered_.width();
    const Index share = ceil_div(ceil_div(groups_, lanes_), slices);
    const Index own = (arithmetic(wide, filtered) + weights()) * share / ceil_div(groups_, lanes_);
    const Index exchanged = (wide * inputs_ + 2 * filtered * outputs_) / lanes_;
    return own + (slices > 1 ? exchanged * transfer_cost + meeting_cost : 0);
  }

  [[nodiscard]] Index apart(Index workers) const {
    const Index wide = wide_.images * wide_.height() * wide_.width();
    const Index filtered = rows() * filtered_.width();
    const Index stored =
        (inputs_ > 0 ? wide * vectors(wide_) : 0) + (outputs_ > 0 ? filtered * vectors(filtered_) : 0);
    const Index meetings = (inputs_ > 0 ? 1 : 0) + (outputs_ > 0 ? 1 : 0);
    return (arithmetic(wide, filtered) + weights() + 2 * stored * transfer_cost) / workers +
           meetings * meeting_cost;
  }

  /// As many as keep the wide tensors' rows in the cache, but enough that the weights are reused well.
  [[nodiscard]] Index rows_together(Index bands, Index slices) const {
    constexpr Index cached_floats = 8192;
    constexpr Index fewest_pixels = 96;
    const Index row_floats =
        (window_.stride[0] * wide_.width() * wide_.channels + filtered_.width() * filtered_.channels) /
        slices;
    const Index wanted = std::max(cached_floats / row_floats, ceil_div(fewest_pixels, filtered_.width()));
    const Index band = std::min(ceil_div(rows(), bands), filtered_.height());
    return ceil_div(band, ceil_div(band, wanted));
  }

 private:
  static constexpr Index store_cost = 4;
  /// Of a vector that comes from another core, or from the cache that all share.
  static constexpr Index transfer_cost = 8;
  static constexpr Index meeting_cost = 8000;

  [[nodiscard]] Index vectors(const Extents& tensor) const { return ceil_div(tensor.channels, lanes_); }
  [[nodiscard]] Index reach() const { return (window_.kernel[0] - 1) * window_.dilation[0] + 1; }

  [[nodiscard]] Index arithmetic(Index wide_pixels, Index filtered_pixels) const {
    const Index taps = element_count(window_.kernel) * wide_.channels / groups_;
    return wide_pixels * vectors(wide_) * (inputs_ + store_cost) +
           filtered_pixels *
               (vectors(filtered_) * (taps + store_cost) + filtered_.channels * outputs_ / lanes_);
  }

  [[nodiscard]] Index weights() const {
    return (vectors(wide_) * inputs_ + vectors(filtered_) * outputs_) * transfer_cost;
  }

  Extents wide_;
  Extents filtered_;
  Window window_;
  Index groups_;
  Index inputs_;   ///< Terms in each sum of the expansion, or 0 if there is none.
  Index outputs_;  ///< Lanes after the projection, likewise.
  Index lanes_;
};

}  // namespace

std::optional<Division> Division::choose(const Block& block, const CpuDevice& device) {
  const CostModel cost(block, device.simd().lanes);
  const Index workers = device.workers_for(cost.chained(1, 1));
  std::optional<Division> best;
  Index least = cost.apart(workers);
  for (Index slices = 1; slices <= std::min(workers, cost.most_slices()); ++slices) {
    const Index bands = std::min(workers / slices, cost.rows());
    if (cost.chained(bands, slices) > least) continue;
    least = cost.chained(bands, slices);
    best = {bands, slices, cost.rows_together(bands, slices)};
  }
  return best;
}

Range slice_of(Index groups, Index slice, Index slices, Index lanes) {
  const Range vectors = Range{0, ceil_div(groups, lanes)}.share(slice, slices);
  return {vectors.begin * lanes, std::min(vectors.end * lanes, groups)};
}

}  // namespace lamina::cpu
