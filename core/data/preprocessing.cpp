#include "data/preprocessing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

namespace lamina {
namespace {

// Each in the order of its enumeration.
constexpr std::array fit_names = {"stretch", "crop", "letterbox", "none"};
constexpr std::array filter_names = {"bilinear", "bicubic", "plain", "nearest"};

/// A JPEG is decoded at a fraction of its size only if an antialiased filter then shrinks it this many times
/// more, which hides the difference.
constexpr Index least_shrinking = 3;
/// At an eighth only each block's mean is left, which shows, and decoding is hardly faster.
constexpr int most_reduction = 4;

/// The first name is the default.
template <class Enum>
Enum read_choice(Options& options, const std::string& key, std::span<const char* const> names) {
  const std::string name = options.choice(key, {names.begin(), names.end()}, names[0]);
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

std::vector<double> read_per_channel(Options& options, const std::string& key, double fallback,
                                     const Range& range, Index channels) {
  auto values = options.get_or<std::vector<double>>(key, {fallback}, range);
  if (values.size() != 1 && std::ssize(values) != channels) {
    options.fail(key, fmt::format("\"{}\" has {} values; give one, or one for each channel of model.input",
                                  key, values.size()));
  }
  return values;
}

std::optional<Box> read_region(Options& data) {
  const auto edges = data.find<std::vector<Index>>("region", {.low = 0, .high = max_image_pixels});
  if (!edges) return {};
  const std::vector<double> at(edges->begin(), edges->end());
  if (at.size() != 4 || at[0] >= at[2] || at[1] >= at[3]) {
    data.fail("region", "\"region\" must be [left, top, right, bottom], with left < right and top < bottom");
  }
  return Box{at[0], at[1], at[2], at[3]};
}

int read_quarter_turns(Options& data) {
  const int degrees = data.get_or("rotate", 0);
  if (degrees < 0 || degrees > 270 || degrees % 90 != 0)
    data.fail("rotate", "\"rotate\" must be 0, 90, 180 or 270");
  return degrees / 90;
}

bool is_grey_or_colour(std::optional<Index> channels) { return channels == 1 || channels == 3; }

double for_channel(const std::vector<double>& values, Index channel) {
  return values[values.size() == 1 ? 0 : channel];
}

Setting number_list(const std::vector<double>& values) {
  Setting list = Setting::list();
  for (const double value : values) list.items.push_back(Setting::number(value));
  return list;
}

/// Where one channel's values lie in a sample.
struct Lane {
  Index first = 0;
  Index step = 1;
};

Lane lane_of(Index channel, Index channels, Index area, bool channels_last) {
  return channels_last ? Lane{channel, channels} : Lane{channel * area, 1};
}

}  // namespace

Preprocessing::Preprocessing(Options& data, std::vector<std::optional<Index>> input)
    : input_(std::move(input)),
      channels_last_(input_.size() == 3 && !is_grey_or_colour(input_[0]) && is_grey_or_colour(input_[2])),
      mean_(read_per_channel(data.section("normalize"), "mean", 0, {}, channels())),
      deviation_(read_per_channel(data.section("normalize"), "std", 1, positive, channels())),
      bgr_(data.choice("channel_order", {"rgb", "bgr"}, "rgb") == "bgr"),
      region_(read_region(data)),
      quarter_turns_(read_quarter_turns(data)),
      fit_(read_choice<Fit>(data.section("resize"), "fit", fit_names)),
      filter_(read_choice<Filter>(data.section("resize"), "filter", filter_names)),
      crop_share_(data.section("resize").get_or("crop_share", 0.875, {.low = 0.05, .high = 1})),
      fill_(data.section("resize").get_or("fill", 0.5, zero_to_one)) {}

Setting Preprocessing::setting() const {
  Setting normalize = Setting::map();
  normalize.set("mean", number_list(mean_));
  normalize.set("std", number_list(deviation_));
  Setting data = Setting::map();
  data.set("normalize", normalize);
  if (!takes_pictures()) return data;

  Setting resize = Setting::map();
  resize.set("fit", Setting::string(fit_names.at(static_cast<std::size_t>(fit_))));
  resize.set("filter", Setting::string(filter_names.at(static_cast<std::size_t>(filter_))));
  resize.set("crop_share", Setting::number(crop_share_));
  resize.set("fill", Setting::number(fill_));
  data.set("resize", resize);
  data.set("channel_order", Setting::string(bgr_ ? "bgr" : "rgb"));
  if (region_)
    data.set("region", number_list({region_->left, region_->top, region_->right, region_->bottom}));
  if (quarter_turns_ != 0) data.set("rotate", Setting::number(90 * quarter_turns_));
  return data;
}

std::string Preprocessing::text() const {
  std::vector<std::string> parts;
  if (region_) {
    parts.push_back(fmt::format("region [{:g}, {:g}, {:g}, {:g}]", region_->left, region_->top,
                                region_->right, region_->bottom));
  }
  if (quarter_turns_ != 0) parts.push_back(fmt::format("rotated {}", 90 * quarter_turns_));
  const Size size = input_size({});
  if (size == Size{}) {
    parts.emplace_back("own size");
  } else {
    const auto extent = [](Index given) { return given > 0 ? std::to_string(given) : "any"; };
    parts.push_back(fmt::format("{}x{}", extent(size.width), extent(size.height)));
    parts.push_back(fmt::format("fit {}", fit_names.at(static_cast<std::size_t>(fit_))));
    if (fit_ == Fit::crop) parts.back() += fmt::format(" {:g}", crop_share_);
    parts.push_back(fmt::format("filter {}", filter_names.at(static_cast<std::size_t>(filter_))));
  }
  const char* const order = bgr_ ? "bgr" : "rgb";
  parts.emplace_back(channels() == 1 ? "grey" : order);
  if (channels_last_) parts.emplace_back("channels last");
  parts.push_back(fmt::format("mean {:.4g}", fmt::join(mean_, " ")));
  parts.push_back(fmt::format("std {:.4g}", fmt::join(deviation_, " ")));
  return fmt::to_string(fmt::join(parts, ", "));
}

Preprocessing Preprocessing::at_own_size() const {
  Preprocessing other = *this;
  if (takes_pictures()) std::fill_n(other.input_.begin() + (channels_last_ ? 0 : 1), 2, std::nullopt);
  return other;
}

bool Preprocessing::takes_pictures() const { return input_.size() == 3 && is_grey_or_colour(channels()); }

Index Preprocessing::channels() const {
  return input_.empty() ? 1 : input_[channels_last_ ? 2 : 0].value_or(0);
}

Picture Preprocessing::read(const std::filesystem::path& file, double detail) const {
  std::optional<Size> whole;
  Image image = read_image(file, [&](Size size) {
    whole = size;
    const Picture coming{.whole = size, .region = region_in(size)};
    const bool is_antialiased = filter_ == Filter::bilinear || filter_ == Filter::bicubic;
    if (!is_antialiased || !takes_pictures() || coming.region.area() == 0) return 1;
    const Size own = own_size(coming);
    const Size needed = needed_size(coming, detail);
    const Index most = std::min(own.width / needed.width, own.height / needed.height) / least_shrinking;
    // Every edge must fall between the pixels that are left.
    const Index edges = size.width | size.height | own.width | own.height | std::llround(coming.region.left) |
                        std::llround(coming.region.top);
    int divisor = most_reduction;
    while (divisor > 1 && (divisor > most || edges % divisor != 0)) divisor /= 2;
    return divisor;
  });
  const Size size = whole.value_or(image.size());
  try {
    return finish(std::move(image), size, detail);
  } catch (const Error& error) {
    if (error.fault() != Fault::data) throw;
    throw Error(Fault::data, fmt::format("{}: {}", file.string(), error.what()));
  }
}

Picture Preprocessing::take(Image image, double detail) const {
  const Size whole = image.size();
  return finish(std::move(image), whole, detail);
}

Image Preprocessing::view(Image image) const {
  const Size whole = image.size();
  return cut(std::move(image), whole);
}

Box Preprocessing::region_in(Size whole) const {
  return region_ ? intersection(*region_, whole.box()) : whole.box();
}

Image Preprocessing::cut(Image image, Size whole) const {
  if (region_) {
    const Box part = to_input(*region_, {whole.box(), image.size().box()});
    if (part.area() == 0) {
      throw Error(Fault::data, fmt::format("data.region lies outside the picture's {}x{} pixels", whole.width,
                                           whole.height));
    }
    image = cropped(image, std::llround(part.left), std::llround(part.top), size_of(part));
  }
  return turned(std::move(image), quarter_turns_);
}

Size Preprocessing::needed_size(const Picture& picture, double detail) const {
  const Box box = frame(picture);
  return size_of({0, 0, detail * box.width(), detail * box.height()});
}

Picture Preprocessing::finish(Image image, Size whole, double detail) const {
  if (!takes_pictures()) {
    throw Error(Fault::usage,
                "only a model whose input has 1 or 3 channels, a height and a width takes pictures; give "
                "this one a .npy tensor");
  }
  Picture picture{with_channels(cut(std::move(image), whole), static_cast<int>(channels())), whole,
                  region_in(whole)};
  const Size needed = needed_size(picture, detail);
  if (needed.box().area() < picture.image.size().box().area()) {
    picture.image = resized(std::move(picture.image), needed.width, needed.height, filter_);
  }
  return picture;
}

Size Preprocessing::own_size(const Picture& picture) const {
  return size_of(picture.region).turned(quarter_turns_);
}

Size Preprocessing::input_size(const Picture& picture) const {
  const Size own = own_size(picture);
  const std::size_t rows = channels_last_ ? 0 : 1;
  // Detectors halve a picture five times, and join maps that must then be of one size.
  const Index unit = fit_ == Fit::letterbox ? 32 : 1;
  return {input_.at(rows + 1).value_or(round_up(own.width, unit)),
          input_.at(rows).value_or(round_up(own.height, unit))};
}

Box Preprocessing::frame(const Picture& picture) const {
  const Box own = own_size(picture).box();
  const Box input = input_size(picture).box();
  const bool is_open = std::ranges::count(input_, std::optional<Index>()) == 2;
  if (fit_ == Fit::stretch || (is_open && fit_ != Fit::letterbox)) return input;

  double width = own.right;
  double height = own.bottom;
  if (fit_ == Fit::letterbox) {
    const double scale = is_open ? 1 : std::min(input.right / width, input.bottom / height);
    width = std::max(1.0, std::round(scale * width));
    height = std::max(1.0, std::round(scale * height));
    return box_at(std::floor((input.right - width) / 2), std::floor((input.bottom - height) / 2), width,
                  height);
  }
  if (fit_ == Fit::crop) {
    // Rounded as torchvision's Resize and CenterCrop round.
    const double least_width = std::floor(input.right / crop_share_);
    const double least_height = std::floor(input.bottom / crop_share_);
    width = std::max(least_width, std::floor(least_height * own.right / own.bottom));
    height = std::max(least_height, std::floor(least_width * own.bottom / own.right));
  }
  return box_at(std::nearbyint((input.right - width) / 2), std::nearbyint((input.bottom - height) / 2), width,
                height);
}

Image Preprocessing::render(const Picture& picture, const Box& frame) const {
  return framed(picture.image, frame, input_size(picture), filter_, nearest_level(255 * fill_));
}

Placement Preprocessing::placement(const Picture& picture, const Box& frame) const {
  return {picture.region, frame, quarter_turns_};
}

Placement Preprocessing::placement(const Picture& picture) const {
  const Placement whole = placement(picture, frame(picture));
  const Box seen = intersection(whole.target, input_size(picture).box());
  return {to_picture(seen, whole), seen, quarter_turns_};
}

Index Preprocessing::pixel_channel(Index channel, Index channels) const {
  return bgr_ ? channels - 1 - channel : channel;
}

std::pair<float, float> Preprocessing::coefficients(Index channel, double top) const {
  const double deviation = for_channel(deviation_, channel);
  return {static_cast<float>(1 / (top * deviation)),
          static_cast<float>(-for_channel(mean_, channel) / deviation)};
}

void Preprocessing::normalize(const Image& image, std::span<float> target) const {
  const Index channels = image.channels;
  const Index area = Index{image.width} * image.height;
  for (Index channel = 0; channel < channels; ++channel) {
    const auto [scale, shift] = coefficients(channel, 255);
    const auto [first, step] = lane_of(channel, channels, area, channels_last_);
    const std::uint8_t* const pixels = &image.pixels[pixel_channel(channel, channels)];
    for (Index i = 0; i < area; ++i)
      target[first + i * step] = static_cast<float>(pixels[i * channels]) * scale + shift;
  }
}

void Preprocessing::normalize(const HostTensor& sample, std::span<float> target) const {
  const Index count = channels();
  const Index area = std::ssize(target) / count;
  const bool is_float = sample.dtype == DType::f32;
  for (Index channel = 0; channel < count; ++channel) {
    const auto [scale, shift] = coefficients(channel, sample.dtype == DType::u8 ? 255 : 1);
    const auto [first, step] = lane_of(channel, count, area, channels_last_);
    for (Index i = first; i < first + area * step; i += step)
      target[i] = (is_float ? sample.values()[i] : static_cast<float>(sample.at(i))) * scale + shift;
  }
}

HostTensor Preprocessing::input(const Image& image) const {
  HostTensor batch = HostTensor::zeros(channels_last_ ? Shape{1, image.height, image.width, image.channels}
                                                      : Shape{1, image.channels, image.height, image.width});
  normalize(image, batch.values());
  return batch;
}

std::optional<Image> Preprocessing::picture(const HostTensor& inputs, Index sample) const {
  const Shape& shape = inputs.shape;
  if (shape.size() < 4) return {};
  const Index count = shape[channels_last_ ? 3 : 1];
  const std::size_t rows = channels_last_ ? 1 : shape.size() - 2;
  Image image = Image::blank(shape[rows + 1], shape[rows], count == 3 ? 3 : 1);
  const Index area = Index{image.width} * image.height;
  const Index depth = shape.size() == 5 ? shape[2] : 1;
  const auto values = inputs.values().subspan((sample * count * depth + depth / 2) * area);
  for (Index channel = 0; channel < image.channels; ++channel) {
    const auto [scale, shift] = coefficients(channel, 255);
    const auto [first, step] = lane_of(channel, count, depth * area, channels_last_);
    std::uint8_t* const pixels = &image.pixels[pixel_channel(channel, image.channels)];
    for (Index i = 0; i < area; ++i)
      pixels[i * image.channels] = nearest_level((values[first + i * step] - shift) / scale);
  }
  return image;
}

}  // namespace lamina
