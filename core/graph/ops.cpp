#include <algorithm>

#include <lamina/ops.hpp>

namespace lamina {

bool Map::reduces() const {
  return std::ranges::any_of(reducers, [](Reducer reducer) { return reducer != Reducer::none; });
}

bool Fused::operator==(const Fused& other) const { return nodes == other.nodes; }

std::span<const Node> parts_of(const Node& node) {
  const auto* fused = node.as<Fused>();
  return fused != nullptr ? std::span(fused->nodes) : std::span(&node, 1);
}

std::string_view op_name(const Node& node) {
  constexpr std::array names = {"conv",
                                "conv_input_grad",
                                "conv_weight_grad",
                                "matmul",
                                "pool",
                                "pool_grad",
                                "resample",
                                "resample_grad",
                                "map",
                                "copy",
                                "gather",
                                "gather_grad",
                                "collective_start",
                                "collective_wait",
                                "reshape",
                                "transfer",
                                "pack",
                                "fused"};
  static_assert(names.size() == std::variant_size_v<Op>);
  const auto is_link = [](const Node& part) {
    return part.as<Conv>() != nullptr || part.as<Pool>() != nullptr;
  };
  if (std::ranges::count_if(parts_of(node), is_link) > 1) return "chain";
  const auto* map = node.as<Map>();
  return map != nullptr && map->reduces() ? "reduce" : names.at(node.op.index());
}

Index multiply_adds(const Node& node) {
  const auto convolution = [](const Value& y, const Value& weight) {
    return y.size() * element_count(std::span(weight.shape).subspan(1));
  };
  if (node.as<Conv>() != nullptr) return convolution(node.outputs[0], node.inputs[1]);
  if (node.as<ConvInputGrad>() != nullptr) return convolution(node.inputs[0], node.inputs[1]);
  if (node.as<ConvWeightGrad>() != nullptr) return convolution(node.inputs[1], node.outputs[0]);
  if (const auto* matmul = node.as<Matmul>()) {
    const Value& a = node.inputs[0];
    return node.outputs[0].size() * a.shape[a.rank() - (matmul->transpose_a ? 2 : 1)];
  }
  Index total = 0;
  if (const auto* fused = node.as<Fused>()) {
    for (const Node& part : fused->nodes) total += multiply_adds(part);
  }
  return total;
}

}  // namespace lamina
