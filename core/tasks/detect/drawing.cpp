#include "tasks/detect/drawing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include <fmt/core.h>

namespace lamina {
namespace {

using Colour = std::array<std::uint8_t, 3>;

/// Light enough for black letters. Turning the hue by the golden angle keeps near ids far apart.
Colour colour_of(Index id) {
  const double hue = static_cast<double>(id) * std::numbers::phi + 0.3;
  const auto channel = [&](double phase) {
    const double level = 195 + 130 * std::cos(2 * std::numbers::pi * (hue - phase));
    return static_cast<std::uint8_t>(std::min(level, 255.0));
  };
  return {channel(0), channel(1.0 / 3), channel(2.0 / 3)};
}

/// In whole pixels, within the picture. `right` and `bottom` lie just outside it.
struct Rectangle {
  Index left;
  Index top;
  Index right;
  Index bottom;
};

Rectangle rounded(const Box& box, const Image& picture) {
  const auto first = [](double edge, Index extent) {
    return std::clamp<Index>(std::lround(edge), 0, extent - 1);
  };
  const Index left = first(box.left, picture.width);
  const Index top = first(box.top, picture.height);
  return {left, top, std::clamp<Index>(std::lround(box.right), left + 1, picture.width),
          std::clamp<Index>(std::lround(box.bottom), top + 1, picture.height)};
}

void paint(Image& picture, Index x, Index y, const Colour& colour, int ink = 0) {
  std::ranges::transform(colour, picture.pixels.begin() + (y * picture.width + x) * 3,
                         [&](int level) { return static_cast<std::uint8_t>(level * (255 - ink) / 255); });
}

void draw_frame(Image& picture, const Rectangle& frame, Index thickness, const Colour& colour) {
  for (Index y = frame.top; y < frame.bottom; ++y) {
    const bool is_bar = y < frame.top + thickness || y >= frame.bottom - thickness;
    const Index width = frame.right - frame.left;
    for (Index x = 0; x < (is_bar ? width : std::min(thickness, width)); ++x) {
      paint(picture, frame.left + x, y, colour);
      paint(picture, frame.right - 1 - x, y, colour);
    }
  }
}

/// Above the frame where there is room, and else inside it. The label is no larger than the picture.
void draw_label(Image& picture, const Rectangle& frame, const Image& label, const Colour& colour) {
  const Index left = std::min<Index>(frame.left, picture.width - label.width);
  const Index top = std::min<Index>(frame.top >= label.height ? frame.top - label.height : frame.top,
                                    picture.height - label.height);
  for (Index y = 0; y < label.height; ++y) {
    for (Index x = 0; x < label.width; ++x)
      paint(picture, left + x, top + y, colour, label.pixels[y * label.width + x]);
  }
}

}  // namespace

Image with_detections(Image picture, const Detections& detections, const Lettering& lettering) {
  picture = with_channels(std::move(picture), 3);
  const int size = (picture.width + picture.height) / 2;
  const int thickness = std::max(1, (size + 150) / 300);
  const int letters = std::min(std::max(12, size / 36), picture.height);
  // Labels go over all frames, and the best over the others.
  for (const auto& [what, box] : std::views::reverse(detections))
    draw_frame(picture, rounded(box, picture), thickness, colour_of(what.id));
  for (const auto& [what, box] : std::views::reverse(detections)) {
    const std::string text = fmt::format("{} {:.0f}%", what.name, 100 * what.score);
    draw_label(picture, rounded(box, picture), lettering.render(text, letters, picture.width),
               colour_of(what.id));
  }
  return picture;
}

}  // namespace lamina
