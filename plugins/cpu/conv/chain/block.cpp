#include "conv/chain/block.hpp"

#include "conv/chain/inner_tensor.hpp"
#include "conv/depthwise/row_filter.hpp"

namespace lamina::cpu {

std::optional<Block> Block::match(const Node& chain, const Simd& simd) {
  const std::vector<ChainLink> links = links_of(chain);
  const auto middle = links.begin() + (links[0].can_expand() ? 1 : 0);
  if (links.end() - middle > 2) return {};
  if (middle->conv.data.rank() != 4 || !suits_depthwise(middle->conv, simd)) return {};

  Block block{.depthwise = *middle};
  if (middle != links.begin()) block.expand = links.front();
  if (middle + 1 != links.end()) block.project = links.back();

  const bool fits = (!block.project || block.project->is_pointwise()) &&
                    std::ranges::all_of(std::span(links).first(links.size() - 1), InnerTensor::takes) &&
                    std::ranges::all_of(block.weights(),
                                        [&](const Value& weights) { return can_be_packed(weights, chain); });
  return fits ? std::optional(block) : std::nullopt;
}

std::vector<Value> Block::weights() const {
  std::vector<Value> all = {depthwise.conv.weights};
  if (expand) all.push_back(expand->conv.weights);
  if (project) all.push_back(project->conv.weights);
  return all;
}

}  // namespace lamina::cpu
