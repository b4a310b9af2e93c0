#include "data/jpeg.hpp"

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include <jerror.h>
#include <jpeglib.h>

#include <lamina/error.hpp>

#include "data/exif.hpp"

namespace lamina {
namespace {

/// libjpeg's state, with its way of reporting errors turned into exceptions.
template <class Info>
class Codec {
 public:
  Info info{};

  explicit Codec(const char* failure) : failure_(failure) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info)); }

  /// An error jumps out of `calls`, so it must hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) throw Error(Fault::data, failure_ + message_.data());
    calls();
  }

 private:
  static void fail(j_common_ptr common) {
    auto& self = *static_cast<Codec*>(common->client_data);
    common->err->format_message(common, self.message_.data());
    std::longjmp(self.escape_, 1);
  }

  /// libjpeg would only warn of missing data, and paint the rest of the picture grey.
  static void warn(j_common_ptr common, int /*level*/) {
    if (common->err->msg_code == JWRN_JPEG_EOF || common->err->msg_code == JWRN_HIT_MARKER) fail(common);
  }

  std::string failure_;
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

int orientation_of(const jpeg_decompress_struct& info) {
  for (const auto* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    if (const auto orientation = exif_orientation({marker->data, marker->data_length})) return *orientation;
  }
  return 1;
}

/// Adobe's programs store the inks inverted, and mark the files that they write.
Image inks_to_rgb(const Image& inks, bool inverted) {
  const auto light = [&](Index offset) { return inverted ? inks.pixels[offset] : 255 - inks.pixels[offset]; };
  Image rgb = Image::blank(inks.width, inks.height, 3);
  for (Index i = 0; i < Index{inks.width} * inks.height; ++i) {
    for (Index c = 0; c < 3; ++c) {
      rgb.pixels[3 * i + c] = static_cast<std::uint8_t>((light(4 * i + c) * light(4 * i + 3) + 127) / 255);
    }
  }
  return rgb;
}

}  // namespace

Image decode_jpeg(std::span<const std::uint8_t> file, const Reduction& reduction) {
  Codec<jpeg_decompress_struct> decompressor("damaged JPEG: ");
  jpeg_decompress_struct& info = decompressor.info;
  decompressor.guarded([&] {
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, file.data(), file.size());
    jpeg_save_markers(&info, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&info, TRUE);
  });
  const int orientation = orientation_of(info);
  const Size stored{info.image_width, info.image_height};
  // A progressive file needs memory for all its pixels, however few are asked for.
  if (reduction && stored.width * stored.height <= max_image_pixels) {
    info.scale_denom = reduction(stored.turned(orientation >= 5 ? 1 : 0));
  }
  decompressor.guarded([&] { jpeg_calc_output_dimensions(&info); });
  if (info.out_color_space == JCS_UNKNOWN) throw Error(Fault::data, "the JPEG's colour space is unknown");

  Image image = Image::blank(info.output_width, info.output_height, info.output_components);
  decompressor.guarded([&] {
    jpeg_start_decompress(&info);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &image.pixels[Index{info.output_scanline} * image.width * image.channels];
      jpeg_read_scanlines(&info, &row, 1);
    }
  });
  if (info.out_color_space == JCS_CMYK) image = inks_to_rgb(image, info.saw_Adobe_marker != 0);
  return upright(std::move(image), orientation);
}

std::vector<std::uint8_t> encode_jpeg(const Image& image) {
  constexpr int quality = 92;
  struct Output {
    unsigned char* bytes = nullptr;
    unsigned long size = 0;
    ~Output() { std::free(bytes); }
  } output;
  Codec<jpeg_compress_struct> compressor("cannot encode a JPEG: ");
  jpeg_compress_struct& info = compressor.info;
  compressor.guarded([&] {
    jpeg_create_compress(&info);
    jpeg_mem_dest(&info, &output.bytes, &output.size);
    info.image_width = image.width;
    info.image_height = image.height;
    info.input_components = image.channels;
    info.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, quality, TRUE);
    // Colour at half the resolution would smear thin lines and small text.
    info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&info, TRUE);
    while (info.next_scanline < info.image_height) {
      auto* row =
          const_cast<JSAMPROW>(&image.pixels[Index{info.next_scanline} * image.width * image.channels]);
      jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
  });
  return {output.bytes, output.bytes + output.size};
}

}  // namespace lamina
