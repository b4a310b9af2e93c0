#include "graph/gradient_rules.hpp"

#include <utility>

#include <lamina/builder.hpp>

#include "graph/geometry.hpp"
#include "graph/require.hpp"

namespace lamina {
namespace {

/// One rule an op, for the gradient of input `input`.
struct Rules {
  Graph* graph;
  const Node* node;
  std::size_t input;
  Value dy;

  [[nodiscard]] const Value& self() const { return node->inputs[input]; }
  [[nodiscard]] const Value& other() const { return node->inputs[1 - input]; }

  [[nodiscard]] Value emit(Op op, std::vector<Value> operands) const {
    return graph->add(std::move(op), std::move(operands), self().shape, self().dtype);
  }

  Value operator()(const Conv& op) const {
    return input == 0 ? emit(ConvInputGrad{op}, {dy, other()}) : emit(ConvWeightGrad{op}, {other(), dy});
  }

  Value operator()(const ConvInputGrad& op) const {
    return input == 0 ? emit(op.conv, {dy, other()}) : emit(ConvWeightGrad{op.conv}, {dy, other()});
  }

  Value operator()(const Matmul& op) const {
    const auto [a, b] = op;
    Value full;
    if (input == 0) {
      full = a ? matmul(*graph, other(), dy, {b, true}) : matmul(*graph, dy, other(), {false, !b});
    } else {
      full = b ? matmul(*graph, dy, other(), {true, a}) : matmul(*graph, other(), dy, {!a, false});
    }
    if (full.shape == self().shape) return full;
    return reduce(*graph, Reducer::sum, full, broadcast_axes(self().shape, full.shape));
  }

  Value operator()(const Pool& op) const {
    return op.kind == PoolKind::max ? emit(PoolGrad{op}, {dy, node->outputs[1]}) : emit(PoolGrad{op}, {dy});
  }

  Value operator()(const Resample& op) const { return emit(ResampleGrad{op}, {dy}); }
  Value operator()(const Gather& op) const { return emit(GatherGrad{op}, {dy, other()}); }
  Value operator()(const Reshape& /*op*/) const { return reshape(*graph, dy, self().shape); }

  Value operator()(const Copy& op) const {
    Copy back;
    for (CopyRegion region : op.regions) {
      if (std::cmp_not_equal(region.input, input)) continue;
      region.input = 0;
      std::swap(region.source_origin, region.target_origin);
      for (CopyLoop& loop : region.loops) {
        std::swap(loop.source_axis, loop.target_axis);
        std::swap(loop.source_step, loop.target_step);
      }
      back.regions.push_back(std::move(region));
    }
    return emit(std::move(back), {dy});
  }

  template <class Other>
  Value operator()(const Other& /*op*/) const {
    throw Error(Fault::usage, fmt::format("layer \"{}\": {} has no gradient", node->layer, op_name(*node)));
  }
};

}  // namespace

Gradient input_gradient(Graph& graph, const Node& node, std::size_t input,
                        std::span<const Gradient> output_gradients) {
  if (node.as<Map>() != nullptr) return map_gradient(graph, node, input, output_gradients);
  const Gradient& dy = output_gradients[0];
  if (!dy) return {};
  return std::visit(Rules{&graph, &node, input, *dy}, node.op);
}

}  // namespace lamina
