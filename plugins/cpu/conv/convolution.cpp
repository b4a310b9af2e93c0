#include "conv/depthwise/depthwise.hpp"
#include "conv/depthwise/row_filter.hpp"
#include "conv/direct/direct.hpp"
#include "conv/problem.hpp"
#include "conv/winograd/winograd.hpp"
#include "kernels.hpp"

namespace lamina::cpu {

Offer make_convolution(const Node& node, const CpuDevice& device) {
  const ConvProblem problem(node);
  std::vector<Value> inputs = {problem.data};
  if (problem.gives_weight_grad) inputs.push_back(problem.x);
  if (!ports_cover(node, inputs, problem.gives_result ? &problem.result : nullptr) ||
      (problem.gives_result && !can_be_packed(problem.weights, node))) {
    return decline("a map in the group is neither before an input nor after the result");
  }
  if (suits_depthwise(problem, device.simd())) return make_depthwise(node, device);
  if (const std::optional<WinogradChoice> choice = choose_winograd(problem, device))
    return make_winograd(node, device, *choice);
  return make_direct(node, device);
}

}  // namespace lamina::cpu
