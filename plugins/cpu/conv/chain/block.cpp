#include "conv/chain/block.hpp"

#include "conv/chain/inner_tensor.hpp"
#include "conv/depthwise/row_filter.hpp"

namespace lamina::cpu {
namespace {

/// With more channels, a window is worth a kernel of its own.
bool can_expand(const ChainLink& link) {
  constexpr Index image_channels = 4;
  const Conv& conv = link.conv.conv;
  return link.is_pointwise() ||
         (conv.groups == 1 && link.conv.data.shape[1] <= image_channels &&
          conv.window.dilation == Shape{1, 1} &&
          std::ranges::equal(conv.window.stride, conv.window.kernel, std::less_equal{}));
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

bool ChainLink::is_pointwise() const {
  const Window& window = conv.conv.window;
  return conv.conv.groups == 1 && window.kernel == Shape{1, 1} && window.stride == Shape{1, 1} &&
         window.pad_before == Shape{0, 0} && window.pad_after == Shape{0, 0};
}

std::optional<Block> Block::match(const Node& chain, const Simd& simd) {
  const std::vector<ChainLink> links = links_of(chain);
  const auto middle = links.begin() + (can_expand(links[0]) ? 1 : 0);
  if (links.end() - middle > 2) return {};
  if (middle->conv.data.rank() != 4 || !suits_depthwise(middle->conv, simd)) return {};

  Block block{.depthwise = *middle};
  if (middle != links.begin()) block.expand = links.front();
  if (middle + 1 != links.end()) block.project = links.back();
  const auto stays_inside = [](const ChainLink& link) { return InnerTensor::takes(link); };
  // The kernel sees only packed weights, so nothing else may read them.
  const auto can_be_packed = [&](const Value& weights) {
    return contains(chain.inputs, weights) && readers_of(weights, chain) == 1;
  };
  const bool fits = (!block.project || block.project->is_pointwise()) &&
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
