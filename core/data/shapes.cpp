#include "data/shapes.hpp"

#include <algorithm>
#include <cmath>

#include "data/tint.hpp"

namespace lamina {
namespace {

constexpr Index outlines = 5;

/// For a point from -1 to 1 across the shape's box.
bool is_inside(Index outline, double x, double y) {
  switch (outline) {
    case 0:
      return x * x + y * y <= 1;
    case 1:
      return true;
    case 2:
      return std::abs(x) <= (y + 1) / 2;
    case 3:
      return std::abs(x) + std::abs(y) <= 1;
    default:
      return std::min(std::abs(x), std::abs(y)) <= 1.0 / 3;
  }
}

/// Dark, so that every shape stands out.
Image background(Size size, Random& random) {
  Image corners = Image::blank(2, 2, 3);
  for (std::uint8_t& value : corners.pixels) value = static_cast<std::uint8_t>(random.whole(0, 90));
  return resized(std::move(corners), size.width, size.height);
}

Image colour_of(Index id, Index classes, Random& random) {
  const auto hues = static_cast<double>(ceil_div(classes, outlines));
  const Index group = id / outlines;
  const auto pale = static_cast<std::uint8_t>(random.whole(90, 130));
  Image colour{1, 1, 3, {255, pale, pale}};
  Tint{.hue = (static_cast<double>(group) + random.uniform(0, hues == 1 ? 1 : 0.5)) / hues}.apply(colour);
  return colour;
}

void paint(Image& image, const Object& object, const Image& colour) {
  const Box& box = object.box;
  for (Index y = std::llround(box.top); y < std::llround(box.bottom); ++y) {
    for (Index x = std::llround(box.left); x < std::llround(box.right); ++x) {
      const double across = 2 * (static_cast<double>(x) + 0.5 - box.left) / box.width() - 1;
      const double down = 2 * (static_cast<double>(y) + 0.5 - box.top) / box.height() - 1;
      if (is_inside(object.id % outlines, across, down))
        std::ranges::copy(colour.pixels, &image.pixels[3 * (y * image.width + x)]);
    }
  }
}

Box random_box(Size size, double least, double most, Random& random) {
  const double side = random.uniform(least, most) * static_cast<double>(std::min(size.width, size.height));
  const double stretch = random.ratio(0.85, 1 / 0.85);
  const Index width = std::clamp<Index>(std::llround(side * stretch), 1, size.width);
  const Index height = std::clamp<Index>(std::llround(side / stretch), 1, size.height);
  const auto left = static_cast<double>(random.whole(0, size.width - width));
  const auto top = static_cast<double>(random.whole(0, size.height - height));
  return box_at(left, top, static_cast<double>(width), static_cast<double>(height));
}

}  // namespace

Scene draw_scene(Size size, Index classes, Index most, Random& random) {
  Scene scene{background(size, random)};
  for (Index left = random.whole(1, most); left > 0; --left) {
    const Object object{random.whole(0, classes - 1), most == 1 ? random_box(size, 0.5, 0.8, random)
                                                                : random_box(size, 0.15, 0.45, random)};
    const auto overlaps = [&](const Object& other) { return intersection(object.box, other.box).area() > 0; };
    if (std::ranges::any_of(scene.objects, overlaps)) continue;
    paint(scene.image, object, colour_of(object.id, classes, random));
    scene.objects.push_back(object);
  }
  return scene;
}

}  // namespace lamina
