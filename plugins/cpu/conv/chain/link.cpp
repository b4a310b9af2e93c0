#include "conv/chain/link.hpp"

namespace lamina::cpu {

bool ChainLink::is_pointwise() const {
  const Window& window = conv.conv.window;
  return conv.conv.groups == 1 && window.kernel == Shape{1, 1} && window.stride == Shape{1, 1} &&
         window.pad_before == Shape{0, 0} && window.pad_after == Shape{0, 0};
}

bool ChainLink::can_expand() const {
  // With more channels, a window is worth a kernel of its own.
  constexpr Index image_channels = 4;
  const Window& window = conv.conv.window;
  return is_pointwise() ||
         (conv.conv.groups == 1 && conv.data.shape[1] <= image_channels && window.dilation == Shape{1, 1} &&
          std::ranges::equal(window.stride, window.kernel, std::less_equal{}));
}

std::vector<ChainLink> links_of(const Node& chain) {
  std::vector<ChainLink> links;
  for (const Node& part : parts_of(chain)) {
    if (part.as<Conv>() != nullptr) {
      links.push_back({ConvProblem(part)});
    } else if (part.as<Map>() != nullptr && !links.empty() &&
               contains(part.inputs, links.back().conv.result)) {
      links.back().map = part;
    }
  }
  return links;
}

bool can_be_packed(const Value& weights, const Node& chain) {
  Index readers = 0;
  for (const Node& part : parts_of(chain)) readers += std::ranges::count(part.inputs, weights);
  return readers == 1 && std::ranges::count(chain.inputs, weights) == 1;
}

}  // namespace lamina::cpu
