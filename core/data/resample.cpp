#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "data/image.hpp"

namespace lamina {
namespace {

/// Weights are fixed-point numbers, which leave room in 32 bits for a pixel and for bicubic's overshoot.
constexpr int fraction_bits = 22;
constexpr std::int32_t one_half = 1 << (fraction_bits - 1);

std::uint8_t level_of(std::int32_t sum) {
  return static_cast<std::uint8_t>(std::clamp(sum >> fraction_bits, 0, 255));
}

/// Bicubic is Keys' kernel with a = -1/2.
double kernel(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (filter != Filter::bicubic) return std::max(0.0, 1 - x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// The run of source pixels that one target pixel is a weighted mean of.
struct Taps {
  Index first = 0;
  std::vector<std::int32_t> weights;
};

/// For `count` target pixels along an axis on which the source's `extent` pixels cover `length` from `start`.
std::vector<Taps> taps_along(Index extent, double start, double length, Index count, Filter filter) {
  const double step = static_cast<double>(extent) / length;
  const double spread = filter == Filter::plain ? 1 : std::max(1.0, step);
  const double reach = spread * (filter == Filter::bicubic ? 2 : 1);
  std::vector<Taps> all(count);
  std::vector<double> weights;
  for (Index i = 0; i < count; ++i) {
    const double centre = (static_cast<double>(i) - start + 0.5) * step;
    if (filter == Filter::nearest) {
      all[i] = {std::clamp<Index>(static_cast<Index>(centre), 0, extent - 1), {1 << fraction_bits}};
      continue;
    }
    const Index first = std::clamp<Index>(std::llround(centre - reach), 0, extent - 1);
    const Index end = std::clamp<Index>(std::llround(centre + reach), first + 1, extent);
    weights.resize(end - first);
    for (Index x = first; x < end; ++x) {
      weights[x - first] = kernel(filter, (static_cast<double>(x) + 0.5 - centre) / spread);
    }
    const double unit = (1 << fraction_bits) / std::accumulate(weights.begin(), weights.end(), 0.0);
    all[i] = {first, std::vector<std::int32_t>(weights.size())};
    std::ranges::transform(weights, all[i].weights.begin(), [&](double weight) {
      return static_cast<std::int32_t>(std::lround(weight * unit));
    });
  }
  return all;
}

template <int channels>
void resample_row(const std::uint8_t* source, std::span<const Taps> columns, std::uint8_t* target) {
  for (const Taps& taps : columns) {
    std::array<std::int32_t, channels> sums{};
    const std::uint8_t* pixel = source + taps.first * channels;
    for (const std::int32_t weight : taps.weights) {
      for (std::int32_t& sum : sums) sum += weight * *pixel++;
    }
    for (const std::int32_t sum : sums) *target++ = level_of(sum + one_half);
  }
}

/// Rows first and then columns, with 8 bits in between as in Pillow. Only the rows that are needed are
/// resampled, and they take turns in a ring.
Image resampled(const Image& image, const Box& frame, Size size, Filter filter) {
  Image result = Image::blank(size.width, size.height, image.channels);
  const std::vector<Taps> columns = taps_along(image.width, frame.left, frame.width(), size.width, filter);
  const std::vector<Taps> rows = taps_along(image.height, frame.top, frame.height(), size.height, filter);
  const auto along_row = image.channels == 1 ? resample_row<1> : resample_row<3>;

  const Index length = size.width * image.channels;
  Index ring_rows = 0;
  for (const Taps& taps : rows) ring_rows = std::max(ring_rows, std::ssize(taps.weights));
  std::vector<std::uint8_t> ring(ring_rows * length);
  std::vector<std::int32_t> sums(length);
  Index done = 0;
  auto target = result.pixels.begin();
  for (const Taps& taps : rows) {
    std::ranges::fill(sums, one_half);
    Index y = taps.first;
    for (const std::int32_t weight : taps.weights) {
      std::uint8_t* const row = &ring[y % ring_rows * length];
      if (y >= done) along_row(&image.pixels[y * image.width * image.channels], columns, row);
      done = std::max(done, ++y);
      for (Index i = 0; i < length; ++i) sums[i] += weight * row[i];
    }
    target = std::ranges::transform(sums, target, level_of).out;
  }
  return result;
}

}  // namespace

Image framed(const Image& image, const Box& frame, Size size, Filter filter, std::uint8_t fill) {
  const Box whole = image.size().box();
  if (frame == box_at(std::round(frame.left), std::round(frame.top), whole.right, whole.bottom)) {
    return cropped(image, -std::llround(frame.left), -std::llround(frame.top), size, fill);
  }
  const Box seen = intersection(frame, size.box());
  if (seen.area() == 0) return cropped(image, image.width, 0, size, fill);
  Image part =
      resampled(image, box_at(frame.left - seen.left, frame.top - seen.top, frame.width(), frame.height()),
                size_of(seen), filter);
  if (part.size() == size) return part;
  return cropped(part, -std::llround(seen.left), -std::llround(seen.top), size, fill);
}

Image resized(Image image, Index width, Index height, Filter filter) {
  const Size size{width, height};
  if (image.size() == size) return image;
  return resampled(image, size.box(), size, filter);
}

}  // namespace lamina
