#include "data/png.hpp"

#include <algorithm>
#include <csetjmp>

#include <png.h>

#include <lamina/error.hpp>

namespace lamina {
namespace {

/// libpng's state. Its simplified interface would do, but for converting every picture's gamma.
class Reader {
 public:
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);

  explicit Reader(std::span<const std::uint8_t> file) : rest_(file) { png_set_read_fn(png, this, read); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  /// An error jumps out of `calls`, so it must hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) throw Error(Fault::data, "damaged PNG: " + message_);
    calls();
  }

 private:
  static void fail(png_structp state, const char* message) {
    static_cast<Reader*>(png_get_error_ptr(state))->message_ = message;
    png_longjmp(state, 1);
  }

  static void ignore_warning(png_structp /*state*/, const char* /*message*/) {}

  static void read(png_structp state, png_bytep target, std::size_t count) {
    auto& rest = static_cast<Reader*>(png_get_io_ptr(state))->rest_;
    if (count > rest.size()) png_error(state, "the file is cut short");
    std::copy_n(rest.begin(), count, target);
    rest = rest.subspan(count);
  }

  std::span<const std::uint8_t> rest_;
  std::string message_;
};

}  // namespace

Image decode_png(std::span<const std::uint8_t> file) {
  Reader reader(file);
  png_struct* const png = reader.png;
  reader.guarded([&] { png_read_info(png, reader.info); });

  Image image =
      Image::blank(png_get_image_width(png, reader.info), png_get_image_height(png, reader.info), 3);
  std::vector<png_bytep> rows(image.height);
  for (Index y = 0; y < image.height; ++y) rows[y] = &image.pixels[3 * y * image.width];
  reader.guarded([&] {
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    png_read_image(png, rows.data());
  });
  return image;
}

}  // namespace lamina
