#include "train/data_files.hpp"

#include <array>
#include <cstdio>

#include <jpeglib.h>
#include <png.h>
#include <stb_image_write.h>
#include <webp/encode.h>
#include <zlib.h>

namespace lamina::test {
namespace {

void append_big_endian(std::string& bytes, std::uint32_t word) {
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(word >> shift);
}

J_COLOR_SPACE colour_space(int channels) {
  if (channels == 1) return JCS_GRAYSCALE;
  return channels == 3 ? JCS_RGB : JCS_CMYK;
}

}  // namespace

std::string idx_bytes(const HostTensor& tensor) {
  const std::uint32_t wide_type = tensor.dtype == DType::i32 ? 0x0c : 0x0d;
  std::string bytes;
  append_big_endian(bytes, (tensor.dtype == DType::u8 ? 0x08 : wide_type) << 8U | tensor.shape.size());
  for (const Index extent : tensor.shape) append_big_endian(bytes, extent);
  if (tensor.dtype == DType::u8) return bytes.append(tensor.values<char>().data(), tensor.bytes.size());
  for (const std::uint32_t word : tensor.values<std::uint32_t>()) append_big_endian(bytes, word);
  return bytes;
}

std::string gzipped(std::string bytes) {
  constexpr int gzip_wrapper = 16;
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_wrapper, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string png_bytes(const Image& image) {
  constexpr std::array<png_uint_32, 4> formats = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                                  PNG_FORMAT_RGBA};
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = formats.at(image.channels - 1)};
  png_alloc_size_t size = 2 * image.pixels.size() + 1024;
  std::string bytes(size, '\0');
  png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr);
  return bytes.substr(0, size);
}

std::string bmp_bytes(const Image& image) {
  const auto append = [](void* target, void* data, int size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(data), size);
  };
  std::string bytes;
  stbi_write_bmp_to_func(append, &bytes, image.width, image.height, image.channels, image.pixels.data());
  return bytes;
}

std::string webp_bytes(const Image& rgb) {
  std::uint8_t* data = nullptr;
  const std::size_t size =
      WebPEncodeLosslessRGB(rgb.pixels.data(), rgb.width, rgb.height, 3 * rgb.width, &data);
  std::string bytes(data, data + size);
  WebPFree(data);
  return bytes;
}

std::string jpeg_bytes(Image image, int exif_orientation) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&info);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &data, &size);
  info.image_width = image.width;
  info.image_height = image.height;
  info.input_components = image.channels;
  info.in_color_space = colour_space(image.channels);
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, 100, TRUE);
  jpeg_start_compress(&info, TRUE);

  // A big-endian TIFF header, and one directory whose one entry is the orientation: a single short.
  std::string exif("Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01", 24);
  append_big_endian(exif, static_cast<std::uint32_t>(exif_orientation) << 16U);
  append_big_endian(exif, 0);
  jpeg_write_marker(&info, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()), exif.size());

  for (Index y = 0; y < image.height; ++y) {
    JSAMPROW row = &image.pixels[y * image.width * image.channels];
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string bytes(data, data + size);
  std::free(data);
  return bytes;
}

std::string error_of(Fault fault, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.fault() == fault ? error.what() : "an error of another kind";
  }
  return "no error";
}

}  // namespace lamina::test
