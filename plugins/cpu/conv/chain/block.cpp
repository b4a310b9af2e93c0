#include "conv/chain/block.hpp"

#include "conv/chain/inner_tensor.hpp"
#include "conv/depthwise/row_filter.hpp"

namespace lamina::cpu {
namespace {

bool is_pointwise(const ChainLink& link) {
  const Conv& conv = link.conv.conv;
  return conv.groups == 1 && conv.window.kernel == Shape{1, 1} && conv.window.stride == Shape{1, 1} &&
         conv.window.pad_before == Shape{0, 0} && conv.window.pad_after == Shape{0, 0};
}

std::vector<ChainLink> links_of(const Node& chain) {
  std::vector<ChainLink> links;
  for (const Node& part : parts_of(chain)) {
    if (part.as<Conv>() != nullptr) {
      links.push_back({ConvProblem(part)});
    } else if (!links.empty()) {
      links.back().map = part;
    }
  }
  return links;
}

Index readers_of(const Value& value, const Node& chain) {
  Index readers = 0;
  for (const Node& part : parts_of(chain)) readers += std::ranges::count(part.inputs, value);
  return readers;
}

}  // namespace

std::optional<Block> Block::match(const Node& chain, const Simd& simd) {
  const std::vector<ChainLink> links = links_of(chain);
  const auto middle = std::ranges::find_if_not(links, is_pointwise);
  if (middle == links.end() || middle - links.begin() > 1 || links.end() - middle > 2) return {};
  if (middle->conv.data.rank() != 4 || !suits_depthwise(middle->conv, simd)) return {};

  Block block{.depthwise = *middle};
  if (middle != links.begin()) block.expand = links.front();
  if (middle + 1 != links.end()) block.project = links.back();
  const auto stays_inside = [](const ChainLink& link) { return InnerTensor::takes(link); };
  // The kernel sees only packed weights, so nothing else may read them.
  const auto can_be_packed = [&](const Value& weights) {
    return contains(chain.inputs, weights) && readers_of(weights, chain) == 1;
  };
  const bool fits = (!block.project || is_pointwise(*block.project)) &&
                    std::ranges::all_of(std::span(links).first(links.size() - 1), stays_inside) &&
                    std::ranges::all_of(block.weights(), can_be_packed);
  return fits ? std::optional(block) : std::nullopt;
}

std::vector<Value> Block::weights() const {
  std::vector<Value> all = {depthwise.conv.weights};
  if (expand) all.push_back(expand->conv.weights);
  if (project) all.push_back(project->conv.weights);
  return all;
}

}  // namespace lamina::cpu
