#include "data/augmentation.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace lamina {
namespace {

constexpr Range pixels_range{.low = 0, .high = 16384};
constexpr Range ratio_range{.low = 0.01, .high = 100};

bool is_map(Options& options, const std::string& key) {
  const Setting* value = options.raw(key);
  return value != nullptr && value->kind == Setting::Kind::map;
}

std::pair<double, double> read_interval(Options& options, const std::string& key,
                                        std::pair<double, double> usual, const Range& range) {
  const auto ends = options.get_or<std::vector<double>>(key, {usual.first, usual.second}, range);
  if (ends.size() != 2 || ends[0] > ends[1])
    options.fail(key, fmt::format("\"{}\" must be [least, most], as in [0.5, 1]", key));
  return {ends[0], ends[1]};
}

std::optional<Tint> read_color(Options& options) {
  if (!options.has("color")) return {};
  if (!is_map(options, "color")) {
    const auto all = options.get<double>("color", zero_to_one);
    return Tint{all, all, all, 0};
  }
  Options& color = options.section("color");
  return Tint{color.get_or("brightness", 0.0, zero_to_one), color.get_or("contrast", 0.0, zero_to_one),
              color.get_or("saturation", 0.0, zero_to_one),
              color.get_or("hue", 0.0, {.low = 0, .high = 0.5})};
}

/// Where a frame starts on one axis, if the input is cut from anywhere in it and its padding.
double random_start(double length, Index input, Index pad, Random& random) {
  const Index other_end = input - std::llround(length) - pad;
  return static_cast<double>(random.whole(std::min(pad, other_end), std::max(pad, other_end)));
}

Box in_whole_pixels(double left, double top, double width, double height) {
  return box_at(std::round(left), std::round(top), std::max(1.0, std::round(width)),
                std::max(1.0, std::round(height)));
}

}  // namespace

auto Augmentation::Rectangles::read(Options& options, const std::string& key, const Rectangles& usual)
    -> std::optional<Rectangles> {
  if (!is_map(options, key)) return options.get_or(key, false) ? std::optional(usual) : std::nullopt;
  Options& given = options.section(key);
  return Rectangles{read_interval(given, "area", usual.area, {.low = 0.001, .high = 1}),
                    read_interval(given, "aspect", usual.aspect, ratio_range)};
}

std::optional<Box> Augmentation::Rectangles::draw(Size bounds, Random& random) const {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double pixels = bounds.box().area() * random.uniform(area.first, area.second);
    const double ratio = random.ratio(aspect.first, aspect.second);
    const Size size = size_of({0, 0, std::sqrt(pixels * ratio), std::sqrt(pixels / ratio)});
    if (size.width < 1 || size.height < 1 || size.width > bounds.width || size.height > bounds.height)
      continue;
    const auto left = static_cast<double>(random.whole(0, bounds.width - size.width));
    const auto top = static_cast<double>(random.whole(0, bounds.height - size.height));
    return box_at(left, top, size.box().right, size.box().bottom);
  }
  return {};
}

Augmentation::Augmentation(Options& options)
    : resize_(options.get_or<Index>("resize", 0, pixels_range)),
      crop_(options.get_or("crop", false)),
      pad_(options.get_or<Index>("pad", 0, pixels_range)),
      resized_crop_(Rectangles::read(options, "resized_crop", {{0.08, 1}, {0.75, 4.0 / 3}})),
      scale_(read_interval(options, "scale", {1, 1}, {.low = 0.05, .high = 20})),
      translate_(options.get_or("translate", 0.0, {.low = 0, .high = 0.5})),
      turn_(options.get_or("turn", false)),
      color_(read_color(options)),
      erase_(Rectangles::read(options, "erase", {{0.02, 0.33}, {0.3, 3.3}})),
      mixup_(options.get_or("mixup", 0.0, {.low = 0, .high = 100})) {
  const std::string flip =
      options.choice("flip", {"horizontal", "vertical", "both", "true", "false"}, "false");
  flip_x_ = flip != "vertical" && flip != "false";
  flip_y_ = flip == "vertical" || flip == "both";
  if (is_map(options, "erase"))
    erase_chance_ = options.section("erase").get_or("chance", erase_chance_, zero_to_one);
  if (resized_crop_ && crops())
    options.fail("resized_crop", "\"resized_crop\" takes the place of \"resize\", \"crop\" and \"pad\"");
}

std::optional<std::string> Augmentation::objection(const SampleForm& form, bool are_pictures) const {
  const bool zooms = resize_ > 0 || resized_crop_ || jitters();
  if (form.target.kind == TargetKind::boxes && mixes()) return "\"mixup\" cannot mix boxes";
  if (form.target.kind == TargetKind::picture && (zooms || pad_ > 0)) {
    return "pictures to restore are cut into patches at their own scale, so resize, pad, resized_crop, scale "
           "and translate do not apply";
  }
  if (!are_pictures && (zooms || crop_ || color_)) {
    return "resize, crop, resized_crop, scale, translate and color need pictures, which have 8 bits and 1 or "
           "3 "
           "channels";
  }
  if (form.input.size() < 2 && (pad_ > 0 || flip_x_ || flip_y_ || turn_ || erase_))
    return "only \"mixup\" applies to inputs without a spatial axis";
  return {};
}

double Augmentation::detail(Size input) const {
  const double resized =
      static_cast<double>(resize_) / static_cast<double>(std::min(input.width, input.height));
  return std::max(1.0, scale_.second) * (resize_ > 0 || resized_crop_ ? std::max(2.0, resized) : 1);
}

Box Augmentation::frame(Box usual, Size own, Size input, Random& random) const {
  Box box = usual;
  const Box whole = own.box();
  const Box view = input.box();
  if (const auto part = resized_crop_ ? resized_crop_->draw(own, random) : std::nullopt) {
    const double x = view.right / part->width();
    const double y = view.bottom / part->height();
    box = {-x * part->left, -y * part->top, view.right + x * (whole.right - part->right),
           view.bottom + y * (whole.bottom - part->bottom)};
  }
  if (resize_ > 0) {
    const double scale = static_cast<double>(resize_) / std::min(whole.right, whole.bottom);
    box = in_whole_pixels(0, 0, scale * whole.right, scale * whole.bottom);
  }
  if (crops()) {
    const double left = random_start(box.width(), input.width, pad_, random);
    box = box_at(left, random_start(box.height(), input.height, pad_, random), box.width(), box.height());
  }
  if (!jitters()) return box;
  const double scale = random.uniform(scale_.first, scale_.second);
  const auto moved = [&](double start, double extent) {
    return extent * (0.5 + random.uniform(-translate_, translate_)) + scale * (start - extent / 2);
  };
  const double left = moved(box.left, view.right);
  return in_whole_pixels(left, moved(box.top, view.bottom), scale * box.width(), scale * box.height());
}

Tint Augmentation::tint(Random& random) const {
  if (!color_) return {};
  const auto within = [&](double most) { return random.uniform(-most, most); };
  return {1 + within(color_->brightness), 1 + within(color_->contrast), 1 + within(color_->saturation),
          within(color_->hue)};
}

Symmetry Augmentation::symmetry(Size size, Random& random) const {
  Index turns = turn_ ? random.whole(0, 3) : 0;
  if (size.width != size.height) turns -= turns % 2;
  const bool flips_x = flip_x_ && random.chance(0.5);
  const bool flips_y = flip_y_ && random.chance(0.5);
  return {.exchange = turns % 2 == 1,
          .mirror_x = (turns == 1 || turns == 2) != flips_x,
          .mirror_y = (turns >= 2) != flips_y};
}

void Augmentation::erase(const Grid& grid, Random& random) const {
  if (!erase_ || !random.chance(erase_chance_)) return;
  if (const auto part = erase_->draw(grid.size, random))
    grid.clear(std::llround(part->left), std::llround(part->top), size_of(*part));
}

}  // namespace lamina
