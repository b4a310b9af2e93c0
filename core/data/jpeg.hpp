#pragma once

#include "data/image.hpp"

namespace lamina {

/// Decodes a JPEG file's bytes and undoes its EXIF orientation. Throws a data error that says what is
/// wrong with them.
[[nodiscard]] Image decode_jpeg(std::span<const std::uint8_t> file, const Reduction& reduction = {});

/// At a quality whose losses do not show.
[[nodiscard]] std::vector<std::uint8_t> encode_jpeg(const Image& image);

}  // namespace lamina
