#include "data/image.hpp"

#include <algorithm>
#include <new>

#include <fmt/core.h>
#include <stb_image_resize.h>

#include <lamina/error.hpp>

namespace lamina {
namespace {

/// ITU-R BT.601 luma, in 16-bit fixed point.
std::uint8_t luma(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((19595U * rgb[0] + 38470U * rgb[1] + 7471U * rgb[2] + 32768U) >> 16U);
}

}  // namespace

Image Image::blank(Index width, Index height, int channels) {
  if (width < 1 || height < 1 || width > max_image_pixels / height) {
    throw Error(Fault::data, fmt::format("the image is {}x{} pixels; it must have from 1 to {} in all", width,
                                         height, max_image_pixels));
  }
  return {static_cast<int>(width), static_cast<int>(height), channels,
          std::vector<std::uint8_t>(width * height * channels)};
}

Image upright(Image image, int orientation) {
  if (orientation < 2 || orientation > 8) return image;
  // Each orientation mirrors the stored axes or not, and exchanges them or not.
  const bool exchange = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirror_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  Image result = exchange ? Image::blank(image.height, image.width, image.channels)
                          : Image::blank(image.width, image.height, image.channels);
  for (Index y = 0; y < image.height; ++y) {
    for (Index x = 0; x < image.width; ++x) {
      const Index u = mirror_x ? image.width - 1 - x : x;
      const Index v = mirror_y ? image.height - 1 - y : y;
      const Index target = exchange ? u * result.width + v : v * result.width + u;
      std::copy_n(&image.pixels[(y * image.width + x) * image.channels], image.channels,
                  &result.pixels[target * image.channels]);
    }
  }
  return result;
}

Image with_channels(Image image, int channels) {
  if (image.channels == channels) return image;
  Image result = Image::blank(image.width, image.height, channels);
  for (Index i = 0; i < Index{image.width} * image.height; ++i) {
    if (channels == 1) {
      result.pixels[i] = luma(&image.pixels[3 * i]);
    } else {
      std::fill_n(&result.pixels[3 * i], 3, image.pixels[i]);
    }
  }
  return result;
}

Image resized(Image image, Index width, Index height) {
  if (image.width == width && image.height == height) return image;
  Image result = Image::blank(width, height, image.channels);
  const int done =
      stbir_resize_uint8_generic(image.pixels.data(), image.width, image.height, 0, result.pixels.data(),
                                 result.width, result.height, 0, image.channels, STBIR_ALPHA_CHANNEL_NONE, 0,
                                 STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  if (done == 0) throw std::bad_alloc();
  return result;
}

HostTensor to_tensor(const Image& image) {
  HostTensor tensor = HostTensor::zeros({image.channels, image.height, image.width}, DType::u8);
  const auto planes = tensor.values<std::uint8_t>();
  const Index area = Index{image.width} * image.height;
  for (Index channel = 0; channel < image.channels; ++channel) {
    for (Index i = 0; i < area; ++i) planes[channel * area + i] = image.pixels[i * image.channels + channel];
  }
  return tensor;
}

}  // namespace lamina
