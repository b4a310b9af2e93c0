#include "data/jpeg.hpp"

#include <array>
#include <csetjmp>
#include <cstdio>
#include <memory>

#include <jerror.h>
#include <jpeglib.h>
#include <libexif/exif-data.h>

#include <lamina/error.hpp>

namespace lamina {
namespace {

/// libjpeg's state, with its way of reporting errors turned into exceptions.
class Decompressor {
 public:
  jpeg_decompress_struct info{};

  Decompressor() {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  /// An error jumps out of `calls`, so it must hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) throw Error(Fault::data, std::string("damaged JPEG: ") + message_.data());
    calls();
  }

 private:
  static void fail(j_common_ptr common) {
    auto& self = *static_cast<Decompressor*>(common->client_data);
    common->err->format_message(common, self.message_.data());
    std::longjmp(self.escape_, 1);
  }

  /// libjpeg would only warn of missing data, and paint the rest of the picture grey.
  static void warn(j_common_ptr common, int /*level*/) {
    if (common->err->msg_code == JWRN_JPEG_EOF || common->err->msg_code == JWRN_HIT_MARKER) fail(common);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

int exif_orientation(const jpeg_decompress_struct& info) {
  for (const auto* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
        exif_data_new_from_data(marker->data, marker->data_length), exif_data_unref);
    if (!exif) continue;
    const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
      return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
    }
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

Image decode_jpeg(std::span<const std::uint8_t> file) {
  Decompressor decompressor;
  jpeg_decompress_struct& info = decompressor.info;
  decompressor.guarded([&] {
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, file.data(), file.size());
    jpeg_save_markers(&info, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&info, TRUE);
    jpeg_calc_output_dimensions(&info);
  });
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
  return upright(std::move(image), exif_orientation(info));
}

}  // namespace lamina
