#pragma once

#include <functional>

#include <lamina/error.hpp>

#include "data/image.hpp"

// The contents of data files, for tests to write.

namespace lamina::test {

/// Of a u8, i32 or f32 tensor.
[[nodiscard]] std::string idx_bytes(const HostTensor& tensor);
[[nodiscard]] std::string gzipped(std::string bytes);

/// With 1 or 3 channels, or 4 with alpha.
[[nodiscard]] std::string png_bytes(const Image& image);
[[nodiscard]] std::string bmp_bytes(const Image& image);
/// Lossless.
[[nodiscard]] std::string webp_bytes(const Image& rgb);
/// At the best quality. Four channels are CMYK as Adobe's programs store it, inverted.
[[nodiscard]] std::string jpeg_bytes(Image image, int exif_orientation = 1);

/// The message of the error that `action` throws with this fault. Otherwise it says what happened instead.
[[nodiscard]] std::string error_of(Fault fault, const std::function<void()>& action);

}  // namespace lamina::test
