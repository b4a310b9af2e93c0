#include "data/png.hpp"

#include <algorithm>
#include <csetjmp>

#include <png.h>

#include <lamina/error.hpp>

#include "data/exif.hpp"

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

  const int channels = (png_get_color_type(png, reader.info) & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1;
  Image image =
      Image::blank(png_get_image_width(png, reader.info), png_get_image_height(png, reader.info), channels);
  std::vector<png_bytep> rows(image.height);
  for (Index y = 0; y < image.height; ++y) rows[y] = &image.pixels[y * image.width * channels];
  reader.guarded([&] {
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_strip_alpha(png);
    png_read_image(png, rows.data());
  });
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(png, reader.info, &size, &exif);
  return upright(std::move(image), exif_orientation({exif, size}).value_or(1));
}

std::vector<std::uint8_t> encode_png(const Image& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = image.channels == 1 ? png_uint_32{PNG_FORMAT_GRAY} : png_uint_32{PNG_FORMAT_RGB}};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::vector<std::uint8_t> bytes(size);
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0) {
    throw Error(Fault::other, std::string("cannot encode a PNG: ").append(png.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace lamina
