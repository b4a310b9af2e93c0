#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <memory>

#include <fmt/core.h>
#include <stb_image.h>
#include <webp/decode.h>

#include <lamina/error.hpp>

#include "data/exif.hpp"
#include "data/image.hpp"
#include "data/jpeg.hpp"
#include "data/picture_files.hpp"
#include "data/png.hpp"
#include "formats/files.hpp"

namespace lamina {
namespace {

using Bytes = std::span<const std::uint8_t>;
using Decoder = std::function<Image(Bytes)>;

constexpr std::uintmax_t max_file_bytes = std::uintmax_t{1} << 30U;

/// After the file's header come chunks: a name, a little-endian size, and contents padded to an even size.
int webp_orientation(Bytes file) {
  for (std::size_t at = 12; at + 8 <= file.size();) {
    std::uint32_t size = 0;
    std::memcpy(&size, &file[at + 4], sizeof size);
    if (size > file.size() - at - 8) break;
    if (std::memcmp(&file[at], "EXIF", 4) == 0)
      return exif_orientation(file.subspan(at + 8, size)).value_or(1);
    at += 8 + size + size % 2;
  }
  return 1;
}

Image decode_webp(Bytes file) {
  int width = 0;
  int height = 0;
  if (WebPGetInfo(file.data(), file.size(), &width, &height) != 0) {
    Image image = Image::blank(width, height, 3);
    auto& pixels = image.pixels;
    if (WebPDecodeRGBInto(file.data(), file.size(), pixels.data(), pixels.size(), 3 * width) != nullptr) {
      return upright(std::move(image), webp_orientation(file));
    }
  }
  throw Error(Fault::data, "damaged or animated WebP");
}

/// A file in memory, for stb, which reads zeros past the end and does not say so.
struct StbInput {
  Bytes rest;
  bool ran_out = false;

  static int read(void* user, char* target, int size) {
    auto& input = *static_cast<StbInput*>(user);
    const auto count = std::min<std::size_t>(size, input.rest.size());
    input.ran_out |= count == 0;
    std::copy_n(input.rest.begin(), count, target);
    input.rest = input.rest.subspan(count);
    return static_cast<int>(count);
  }
  static void skip(void* user, int size) {
    Bytes& rest = static_cast<StbInput*>(user)->rest;
    rest = rest.subspan(std::min<std::size_t>(size, rest.size()));
  }
  static int at_end(void* user) { return static_cast<StbInput*>(user)->rest.empty() ? 1 : 0; }
};

Image decode_bmp(Bytes file) {
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(file.data(), static_cast<int>(file.size()), &width, &height, nullptr) != 0) {
    // A negative height means that the rows are stored from the top.
    Image image = Image::blank(width, std::abs(Index{height}), 3);
    StbInput input{file};
    const stbi_io_callbacks callbacks{StbInput::read, StbInput::skip, StbInput::at_end};
    const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
        stbi_load_from_callbacks(&callbacks, &input, &width, &height, nullptr, 3), stbi_image_free);
    if (pixels && !input.ran_out && width == image.width && height == image.height) {
      std::copy_n(pixels.get(), image.pixels.size(), image.pixels.begin());
      return image;
    }
  }
  throw Error(Fault::data, "damaged or compressed BMP");
}

/// Goes by the first bytes. Null if they are no image's.
Decoder find_decoder(std::istream& file, const Reduction& reduction) {
  std::array<char, 12> bytes{};
  file.read(bytes.data(), bytes.size());
  const std::string_view start(bytes.data(), bytes.size());
  if (start.starts_with("\xff\xd8\xff")) return [&](Bytes jpeg) { return decode_jpeg(jpeg, reduction); };
  if (start.starts_with("\x89PNG")) return decode_png;
  if (start.starts_with("RIFF") && start.ends_with("WEBP")) return decode_webp;
  // Text can start with "BM" too, but has no zeros where a BMP has its reserved field.
  if (start.starts_with("BM") && start[6] == '\0' && file.good()) return decode_bmp;
  return nullptr;
}

Image decode_file(const std::filesystem::path& path, const Reduction& reduction) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw Error(Fault::data, error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(Fault::data, std::generic_category().message(errno));

  const Decoder decode = find_decoder(file, reduction);
  if (decode == nullptr) throw Error(Fault::data, "not a JPEG, PNG, WebP or BMP image");
  if (size > max_file_bytes) throw Error(Fault::data, "an image file may hold at most 1 GiB");
  std::vector<std::uint8_t> bytes(size);
  if (!file.seekg(0).read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size))) {
    throw Error(Fault::data, "the file is cut short");
  }
  return decode(bytes);
}

}  // namespace

Image read_image(const std::filesystem::path& path, const Reduction& reduction) {
  try {
    return decode_file(path, reduction);
  } catch (const Error& error) {
    throw Error(Fault::data, fmt::format("{}: {}", path.string(), error.what()));
  }
}

bool is_image_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return find_decoder(file, {}) != nullptr;
}

void write_image(const std::filesystem::path& path, const Image& image) {
  const std::vector<std::uint8_t> bytes = is_named_like_jpeg(path) ? encode_jpeg(image) : encode_png(image);
  write_atomically(path, std::vector{std::as_bytes(std::span(bytes))});
}

}  // namespace lamina
