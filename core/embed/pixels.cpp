#include "embed/pixels.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace lamina {
namespace {

/// Copies a row whose pixels have `Bytes` bytes, of which it keeps those at `Kept`, in that order.
template <Index Bytes, Index... Kept>
void pick(const std::uint8_t* source, Index width, std::uint8_t* target) {
  for (Index x = 0; x < width; ++x, source += Bytes) ((*target++ = source[Kept]), ...);
}

template <Index Bytes>
void keep(const std::uint8_t* source, Index width, std::uint8_t* target) {
  std::copy_n(source, width * Bytes, target);
}

struct Form {
  Index bytes;
  int channels;
  void (*copy_row)(const std::uint8_t*, Index, std::uint8_t*);
};

/// In the order of `PixelFormat`.
constexpr std::array<Form, 8> forms = {{{3, 3, keep<3>},
                                        {3, 3, pick<3, 2, 1, 0>},
                                        {4, 3, pick<4, 0, 1, 2>},
                                        {4, 3, pick<4, 2, 1, 0>},
                                        {4, 3, pick<4, 1, 2, 3>},
                                        {4, 3, pick<4, 3, 2, 1>},
                                        {1, 1, keep<1>},
                                        {2, 1, pick<2, 0>}}};

}  // namespace

Image copy_of(const Pixels& pixels) {
  const Form& form = forms.at(static_cast<std::size_t>(pixels.format));
  if (pixels.data == nullptr) throw Error(Fault::usage, "the pixels' address is null");
  Image image = Image::blank(pixels.width, pixels.height, form.channels);
  const Index row_bytes = pixels.width * form.bytes;
  const Index stride = pixels.stride == 0 ? row_bytes : pixels.stride;
  if (stride > -row_bytes && stride < row_bytes) {
    throw Error(Fault::usage, fmt::format("the stride is {} bytes, but a row of {} such pixels has {}",
                                          stride, pixels.width, row_bytes));
  }
  for (Index y = 0; y < pixels.height; ++y) {
    form.copy_row(static_cast<const std::uint8_t*>(pixels.data) + y * stride, pixels.width,
                  &image.pixels[y * pixels.width * form.channels]);
  }
  return image;
}

}  // namespace lamina
