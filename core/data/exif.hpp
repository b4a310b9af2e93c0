#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace lamina {

/// The orientation in a block of EXIF data, which may lack the "Exif" that starts it in a JPEG.
[[nodiscard]] std::optional<int> exif_orientation(std::span<const std::uint8_t> block);

}  // namespace lamina
