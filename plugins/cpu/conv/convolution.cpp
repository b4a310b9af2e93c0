#include "conv/depthwise/depthwise.hpp"
#include "conv/depthwise/row_filter.hpp"
#include "conv/direct/direct.hpp"
#include "conv/problem.hpp"
#include "conv/winograd/tiling.hpp"
#include "conv/winograd/winograd.hpp"
#include "kernels.hpp"

namespace lamina::cpu {
namespace {

bool suits_winograd(const Conv& conv) {
  const Window& window = conv.window;
  return conv.groups == 1 && window.kernel == Shape{3, 3} && window.stride == Shape{1, 1} &&
         window.dilation == Shape{1, 1};
}

/// Estimates time in units of one vector multiply-add. It uses no timing, so the same command always
/// takes the same algorithm and gives the same bits.
class CostModel {
 public:
  CostModel(const ConvProblem& problem, Index lanes)
      : result_(problem.result_shape),
        data_channels_(problem.data.shape[1]),
        data_vectors_(ceil_div(data_channels_, lanes)),
        result_vectors_(ceil_div(result_.channels, lanes)),
        slides_(problem.gives_result ? 1 : 0),
        pairs_(problem.gives_weight_grad ? 1 : 0) {}

  [[nodiscard]] Index direct() const {
    const Index pixels = result_.images * result_.height() * result_.width();
    const Index slide = (9 * data_channels_ + store_cost) * result_vectors_;
    return pixels * (slides_ * slide + pairs_ * 9 * result_.channels * data_vectors_) + filters(9);
  }

  [[nodiscard]] Index winograd(Index tile) const {
    const Index products = result_.images * TileAxis(result_.height(), tile).positions() *
                           TileAxis(result_.width(), tile).positions();
    const Index slide = (data_channels_ + store_cost + transform_cost) * result_vectors_;
    const Index pair = result_.channels * data_vectors_ + transform_cost * result_vectors_;
    return products * (transform_cost * data_vectors_ + slides_ * slide + pairs_ * pair) +
           filters((tile + 2) * (tile + 2));
  }

 private:
  static constexpr Index store_cost = 2;
  static constexpr Index transform_cost = 5;
  /// Filters come from memory, or go there, once a run.
  static constexpr Index memory_cost = 12;

  [[nodiscard]] Index filters(Index positions) const {
    return (slides_ + pairs_) * positions * data_channels_ * result_vectors_ * memory_cost;
  }

  Extents result_;
  Index data_channels_;
  Index data_vectors_;
  Index result_vectors_;
  Index slides_;
  Index pairs_;
};

/// The best Winograd tile, if one beats the direct algorithm.
std::optional<Index> winograd_tile(const ConvProblem& problem, const Simd& simd) {
  if (!suits_winograd(problem.conv)) return {};
  const CostModel cost(problem, simd.lanes);
  const Index tile = cost.winograd(4) < cost.winograd(2) ? 4 : 2;
  return cost.winograd(tile) < cost.direct() ? std::optional(tile) : std::nullopt;
}

/// The kernel sees only packed weights, so nothing else in a group may read them.
bool weights_have_one_reader(const Node& node, const Value& weights) {
  Index readers = 0;
  for (const Node& part : parts_of(node)) readers += std::ranges::count(part.inputs, weights);
  return node.as<Fused>() == nullptr || (readers == 1 && std::ranges::count(node.inputs, weights) == 1);
}

}  // namespace

Offer make_convolution(const Node& node, const CpuDevice& device) {
  const ConvProblem problem(node);
  std::vector<Value> inputs = {problem.data};
  if (problem.gives_weight_grad) inputs.push_back(problem.x);
  if (!ports_cover(node, inputs, problem.gives_result ? &problem.result : nullptr) ||
      (problem.gives_result && !weights_have_one_reader(node, problem.weights))) {
    return decline("a map in the group is neither before an input nor after the result");
  }
  if (suits_depthwise(problem, device.simd())) return make_depthwise(node, device);
  if (const std::optional<Index> tile = winograd_tile(problem, device.simd()))
    return make_winograd(node, device, *tile);
  return make_direct(node, device);
}

}  // namespace lamina::cpu
