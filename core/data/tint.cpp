#include "data/tint.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace lamina {
namespace {

/// Multiplies each value's distance from `level`.
void spread(Image& image, double level, double factor) {
  std::array<std::uint8_t, 256> table{};
  for (int value = 0; value < 256; ++value) table[value] = nearest_level(level + factor * (value - level));
  for (std::uint8_t& value : image.pixels) value = table[value];
}

double mean_luma(const Image& image) {
  const Image grey = with_channels(image, 1);
  return static_cast<double>(std::accumulate(grey.pixels.begin(), grey.pixels.end(), Index{0})) /
         static_cast<double>(grey.pixels.size());
}

void saturate(std::span<std::uint8_t, 3> rgb, double factor) {
  const double grey = luma(rgb.data());
  for (std::uint8_t& value : rgb) value = nearest_level(grey + factor * (value - grey));
}

/// Turns the hue by this many sixths of the wheel, from 0 to 6. The largest and least values stay.
void turn_hue(std::span<std::uint8_t, 3> rgb, double sixths) {
  const int most = std::ranges::max(rgb);
  const double chroma = most - std::ranges::min(rgb);
  if (chroma == 0) return;
  const Index first = std::ranges::find(rgb, most) - rgb.begin();
  const double hue =
      2 * static_cast<double>(first) + (rgb[(first + 1) % 3] - rgb[(first + 2) % 3]) / chroma + sixths;
  for (int channel = 0; channel < 3; ++channel) {
    const double away = std::abs(hue - 2 * channel);
    const double around = std::min({away, std::abs(away - 6), std::abs(away - 12)});
    rgb[channel] = nearest_level(most - chroma * std::clamp(around - 1, 0.0, 1.0));
  }
}

}  // namespace

void Tint::apply(Image& image) const {
  if (brightness != 1) spread(image, 0, brightness);
  if (contrast != 1) spread(image, mean_luma(image), contrast);
  if (image.channels == 1 || (saturation == 1 && hue == 0)) return;
  const double sixths = 6 * (hue - std::floor(hue));
  for (std::size_t at = 0; at < image.pixels.size(); at += 3) {
    const std::span<std::uint8_t, 3> rgb(&image.pixels[at], 3);
    if (saturation != 1) saturate(rgb, saturation);
    if (hue != 0) turn_hue(rgb, sixths);
  }
}

}  // namespace lamina
