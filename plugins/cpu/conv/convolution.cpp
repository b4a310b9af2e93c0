#include "conv/depthwise/depthwise.hpp"
#include "conv/depthwise/row_filter.hpp"
#include "conv/direct/direct.hpp"
#include "conv/problem.hpp"
#include "conv/winograd/winograd.hpp"
#include "kernels.hpp"

namespace lamina::cpu {
namespace {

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
  if (const std::optional<WinogradChoice> choice = choose_winograd(problem, device))
    return make_winograd(node, device, *choice);
  return make_direct(node, device);
}

}  // namespace lamina::cpu
