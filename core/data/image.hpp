#pragma once

#include <filesystem>
#include <functional>

#include "data/geometry.hpp"

namespace lamina {

/// A file of a few bytes can claim any size, so sizes are bounded; this one takes a 200-megapixel photo.
inline constexpr Index max_image_pixels = Index{1} << 28;

/// Given a picture's upright size, says whether 1, 1/2, 1/4 or 1/8 of it is enough, by the divisor.
using Reduction = std::function<int(Size)>;

/// Reads a JPEG, PNG, WebP or BMP file, whatever its name, the right way up and without alpha. Only a JPEG
/// asks `reduction`. Throws a data error that names the file.
[[nodiscard]] Image read_image(const std::filesystem::path& path, const Reduction& reduction = {});
/// Whether the file starts as one of those formats does.
[[nodiscard]] bool is_image_file(const std::filesystem::path& path);

/// Undoes an EXIF orientation, from 1 to 8.
[[nodiscard]] Image upright(Image image, int orientation);
/// Clockwise.
[[nodiscard]] Image turned(Image image, int quarter_turns);
/// To grey (1) or colour (3).
[[nodiscard]] Image with_channels(Image image, int channels);
/// ITU-R BT.601 luma of red, green and blue, over the full range.
[[nodiscard]] std::uint8_t luma(const std::uint8_t* rgb);
/// The nearest value that a pixel can have. NaN becomes 0.
[[nodiscard]] std::uint8_t nearest_level(double value);

/// The part of this size whose top left corner is at (left, top). What lies outside the image is `fill`.
[[nodiscard]] Image cropped(const Image& image, Index left, Index top, Size size, std::uint8_t fill = 0);

enum class Filter : std::uint8_t {
  bilinear,  ///< These two are antialiased where they shrink, as Pillow's are.
  bicubic,
  plain,  ///< Bilinear without antialiasing, as OpenCV's INTER_LINEAR.
  nearest
};

/// An image of this size, in which `image` is scaled to fill `frame`. That may reach beyond the edges; where
/// it does not, its own edges are whole pixels, and the rest is `fill`.
[[nodiscard]] Image framed(const Image& image, const Box& frame, Size size, Filter filter,
                           std::uint8_t fill = 0);
[[nodiscard]] Image resized(Image image, Index width, Index height, Filter filter = Filter::bilinear);

/// u8 [channels, height, width].
[[nodiscard]] HostTensor to_tensor(const Image& image);
/// Whether it is such a tensor, with 1 or 3 channels.
[[nodiscard]] bool is_image(const HostTensor& tensor);
[[nodiscard]] Image to_image(const HostTensor& tensor);

}  // namespace lamina
