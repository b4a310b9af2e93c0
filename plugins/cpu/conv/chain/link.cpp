#include "conv/chain/link.hpp"

#include "conv/direct/bands.hpp"

namespace lamina::cpu {

bool ChainLink::is_pointwise() const { return conv.conv.groups == 1 && cpu::is_pointwise(conv.conv.window); }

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

}  // namespace lamina::cpu
