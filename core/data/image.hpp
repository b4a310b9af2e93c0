#pragma once

#include <filesystem>

#include <lamina/tensor.hpp>

namespace lamina {

/// 8-bit pixels in rows from the top, each pixel's channels side by side: grey, or red, green and blue.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<std::uint8_t> pixels;

  /// Throws a data error for an empty image, or one of more than `max_image_pixels`.
  [[nodiscard]] static Image blank(Index width, Index height, int channels);

  bool operator==(const Image&) const = default;
};

/// A file of a few bytes can claim any size, so sizes are bounded; this one takes a 200-megapixel photo.
inline constexpr Index max_image_pixels = Index{1} << 28;

/// Reads a JPEG, PNG, WebP or BMP file, whatever its name, the right way up and without alpha. Throws a
/// data error that names the file.
[[nodiscard]] Image read_image(const std::filesystem::path& path);
/// Whether the file starts as one of those formats does.
[[nodiscard]] bool is_image_file(const std::filesystem::path& path);

/// Undoes an EXIF orientation, from 1 to 8.
[[nodiscard]] Image upright(Image image, int orientation);
/// To grey (1) or colour (3).
[[nodiscard]] Image with_channels(Image image, int channels);
/// Bilinear, with antialiasing where it shrinks.
[[nodiscard]] Image resized(Image image, Index width, Index height);
/// u8 [channels, height, width].
[[nodiscard]] HostTensor to_tensor(const Image& image);

}  // namespace lamina
