#include "data/idx_file.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include <fmt/core.h>
#include <zlib.h>

#include <lamina/error.hpp>

namespace lamina {
namespace {

enum class IdxType : std::uint8_t { u8 = 0x08, i8 = 0x09, i16 = 0x0b, i32 = 0x0c, f32 = 0x0d, f64 = 0x0e };

/// A file's contents, through zlib, which passes plain files on as they are.
class Input {
 public:
  explicit Input(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) throw Error(Fault::data, std::generic_category().message(errno));
  }

  /// Fewer bytes only at the end of the file. The buffer grows as they arrive, so that a header's claim
  /// alone takes no memory.
  std::vector<std::byte> read_up_to(Index count) {
    constexpr Index chunk = Index{1} << 22;
    std::vector<std::byte> bytes;
    while (std::ssize(bytes) < count) {
      const Index start = std::ssize(bytes);
      const Index wanted = std::min(chunk, count - start);
      bytes.resize(start + wanted);
      const int got = gzread(file_.get(), &bytes[start], static_cast<unsigned>(wanted));
      throw_if_failed();
      bytes.resize(start + got);
      if (got < wanted) break;
    }
    return bytes;
  }

  std::vector<std::byte> read(Index count, std::string_view what) {
    std::vector<std::byte> bytes = read_up_to(count);
    if (std::ssize(bytes) < count) {
      throw Error(Fault::data, fmt::format("the file is truncated: it has {} of the {} bytes of {}",
                                           bytes.size(), count, what));
    }
    return bytes;
  }

 private:
  void throw_if_failed() {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) throw Error(Fault::data, std::generic_category().message(errno));
    if (code == Z_BUF_ERROR) throw Error(Fault::data, "the file is truncated: its gzip stream stops short");
    if (code != Z_OK) throw Error(Fault::data, "its gzip stream is corrupt");
  }

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

/// Zero for a code that is no type's.
Index element_bytes(IdxType type) {
  switch (type) {
    case IdxType::u8:
    case IdxType::i8:
      return 1;
    case IdxType::i16:
      return 2;
    case IdxType::i32:
    case IdxType::f32:
      return 4;
    case IdxType::f64:
      return 8;
  }
  return 0;
}

std::uint64_t big_endian(std::span<const std::byte> bytes) {
  std::uint64_t word = 0;
  for (const std::byte byte : bytes) word = word << 8U | std::to_integer<std::uint64_t>(byte);
  return word;
}

double decode_element(IdxType type, std::uint64_t word) {
  switch (type) {
    case IdxType::i8:
      return static_cast<std::int8_t>(word);
    case IdxType::i16:
      return static_cast<std::int16_t>(word);
    case IdxType::f32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(word));
    case IdxType::f64:
      return std::bit_cast<double>(word);
    default:
      return static_cast<std::int32_t>(word);
  }
}

HostTensor parse(Input& input) {
  const std::vector<std::byte> magic = input.read(4, "its header");
  const auto type = static_cast<IdxType>(magic[2]);
  const auto rank = std::to_integer<Index>(magic[3]);
  const Index width = element_bytes(type);
  if (magic[0] != std::byte{0} || magic[1] != std::byte{0} || width == 0 || rank == 0) {
    throw Error(Fault::data, "not an IDX file");
  }
  Shape shape;
  while (std::ssize(shape) < rank)
    shape.push_back(static_cast<Index>(big_endian(input.read(4, "an extent"))));

  const Index count = element_count(shape);
  const std::string contents = "a tensor of shape " + shape_text(shape);
  std::vector<std::byte> bytes = input.read(count * width, contents);
  // Reading on to the end also makes zlib verify the checksum.
  if (!input.read_up_to(1).empty()) throw Error(Fault::data, "the file holds more than " + contents);
  if (type == IdxType::u8) return {DType::u8, shape, std::move(bytes)};

  HostTensor tensor = HostTensor::zeros(shape, type >= IdxType::f32 ? DType::f32 : DType::i32);
  for (Index i = 0; i < count; ++i) {
    tensor.set(i, decode_element(type, big_endian(std::span(bytes).subspan(i * width, width))));
  }
  return tensor;
}

}  // namespace

HostTensor read_idx(const std::filesystem::path& path) {
  try {
    Input input(path);
    return parse(input);
  } catch (const Error& error) {
    throw Error(Fault::data, fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace lamina
