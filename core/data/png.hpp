#pragma once

#include "data/image.hpp"

namespace lamina {

/// The stored colours as 8-bit grey or RGB, upright. Alpha and gamma are ignored, as they are by the tools
/// that prepare training data. Throws a data error.
[[nodiscard]] Image decode_png(std::span<const std::uint8_t> file);

[[nodiscard]] std::vector<std::uint8_t> encode_png(const Image& image);

}  // namespace lamina
