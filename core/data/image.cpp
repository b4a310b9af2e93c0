#include "data/image.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <lamina/error.hpp>

namespace lamina {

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

Image turned(Image image, int quarter_turns) {
  constexpr std::array orientations = {1, 6, 3, 8};
  return upright(std::move(image), orientations.at(quarter_turns));
}

std::uint8_t luma(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((19595U * rgb[0] + 38470U * rgb[1] + 7471U * rgb[2] + 32768U) >> 16U);
}

std::uint8_t nearest_level(double value) {
  const double raised = value > 0 ? std::min(value, 255.0) + 0.5 : 0;
  return static_cast<std::uint8_t>(raised);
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

Image cropped(const Image& image, Index left, Index top, Size size, std::uint8_t fill) {
  Image result = Image::blank(size.width, size.height, image.channels);
  std::ranges::fill(result.pixels, fill);
  const Index first = std::max<Index>(left, 0);
  const Index count = std::min<Index>(left + size.width, image.width) - first;
  if (count <= 0) return result;
  for (Index y = std::max<Index>(top, 0); y < std::min<Index>(top + size.height, image.height); ++y) {
    std::copy_n(&image.pixels[(y * image.width + first) * image.channels], count * image.channels,
                &result.pixels[((y - top) * size.width + first - left) * image.channels]);
  }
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

bool is_image(const HostTensor& tensor) {
  return tensor.dtype == DType::u8 && tensor.shape.size() == 3 &&
         (tensor.shape[0] == 1 || tensor.shape[0] == 3);
}

Image to_image(const HostTensor& tensor) {
  const Index channels = tensor.shape[0];
  Image image = Image::blank(tensor.shape[2], tensor.shape[1], static_cast<int>(channels));
  const auto planes = tensor.values<std::uint8_t>();
  const std::span pixels = image.pixels;
  const Index area = Index{image.width} * image.height;
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index i = 0; i < area; ++i) pixels[i * channels + channel] = planes[channel * area + i];
  }
  return image;
}

}  // namespace lamina
