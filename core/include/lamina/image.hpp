#pragma once

#include <filesystem>

#include <lamina/tensor.hpp>

namespace lamina {

/// In pixels, from the picture's top left corner: a whole picture runs from 0 to its width.
struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
  [[nodiscard]] double area() const { return width() * height(); }

  bool operator==(const Box&) const = default;
};

/// Of a picture, in pixels.
struct Size {
  Index width = 0;
  Index height = 0;

  /// All of the picture.
  [[nodiscard]] Box box() const { return {0, 0, static_cast<double>(width), static_cast<double>(height)}; }
  [[nodiscard]] Size turned(int quarter_turns) const {
    return quarter_turns % 2 == 0 ? *this : Size{height, width};
  }

  bool operator==(const Size&) const = default;
};

/// 8-bit pixels in rows from the top, each pixel's channels side by side: grey, or red, green and blue.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<std::uint8_t> pixels;

  /// Throws a data error for an empty image, or one of more than 2^28 pixels.
  [[nodiscard]] static Image blank(Index width, Index height, int channels);

  [[nodiscard]] Size size() const { return {width, height}; }

  bool operator==(const Image&) const = default;
};

/// A JPEG if the name ends in .jpg or .jpeg, and else a PNG.
void write_image(const std::filesystem::path& path, const Image& image);

}  // namespace lamina
