#include "formats/files.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>
#include <unistd.h>

namespace lamina {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// Returns once the bytes are on the disk, so that a power cut cannot leave the new name on a part of them.
std::error_code write_durably(const fs::path& path, const std::function<void(const Append&)>& write) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "wb"));
  if (!file) return last_error();
  std::error_code error;
  write([&](std::span<const std::byte> part) {
    if (!error && !part.empty() && std::fwrite(part.data(), part.size(), 1, file.get()) != 1)
      error = last_error();
  });
  if (!error && (std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0)) return last_error();
  return error;
}

/// Removes a file as it ends, unless that has been renamed.
struct PartialFile {
  fs::path path;
  ~PartialFile() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }
};

}  // namespace

InputFile::InputFile(fs::path path, Fault fault) : path_(std::move(path)), fault_(fault) {
  std::error_code error;
  remaining_ = static_cast<Index>(fs::file_size(path_, error));
  if (error) fail("cannot read it: " + error.message());
  stream_.open(path_, std::ios::binary);
  if (!stream_) fail("cannot read it: " + last_error().message());
}

void InputFile::require(Index bytes, std::string_view what) const {
  if (bytes < 0 || bytes > remaining_) {
    fail(fmt::format("the file is cut short: {} needs {} bytes, but {} are left", what, bytes, remaining_));
  }
}

void InputFile::skip(Index bytes, std::string_view what) {
  require(bytes, what);
  stream_.seekg(bytes, std::ios::cur);
  remaining_ -= bytes;
}

void InputFile::seek(Index remaining) {
  stream_.seekg(remaining_ - remaining, std::ios::cur);
  remaining_ = remaining;
}

void InputFile::read_into(std::span<std::byte> target, std::string_view what) {
  require(std::ssize(target), what);
  if (!stream_.read(reinterpret_cast<char*>(target.data()), std::ssize(target))) {
    fail(fmt::format("cannot read {}: {}", what,
                     stream_.eof() ? "the file has shrunk since it was opened" : last_error().message()));
  }
  remaining_ -= std::ssize(target);
}

template <class Container>
Container InputFile::read(Index bytes, std::string_view what) {
  require(bytes, what);
  Container contents;
  contents.resize(static_cast<std::size_t>(bytes));
  read_into(std::as_writable_bytes(std::span(contents)), what);
  return contents;
}

std::string InputFile::read_text(Index bytes, std::string_view what) {
  return read<std::string>(bytes, what);
}

std::vector<std::byte> InputFile::read_bytes(Index bytes, std::string_view what) {
  return read<std::vector<std::byte>>(bytes, what);
}

std::uint64_t InputFile::read_little_endian(int bytes, std::string_view what) {
  std::uint64_t number = 0;
  unsigned shift = 0;
  for (const std::byte byte : read_bytes(bytes, what)) {
    number |= std::to_integer<std::uint64_t>(byte) << shift;
    shift += 8;
  }
  return number;
}

void InputFile::fail(const std::string& message) const {
  throw Error(fault_, path_.string() + ": " + message);
}

std::string extension_of(const fs::path& path) { return boost::to_lower_copy(path.extension().string()); }

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw Error(Fault::other,
                fmt::format("cannot make the folder \"{}\": {}", path.string(), error.message()));
  }
}

void write_atomically(const fs::path& path, const std::function<void(const Append&)>& write) {
  // Renaming would put a plain file in the place of a link, a pipe or a device.
  const bool exists = fs::exists(path);
  if (exists && !fs::is_regular_file(path)) {
    throw Error(Fault::other, path.string() + ": cannot write it: it is not a regular file");
  }
  const fs::path target = exists ? fs::canonical(path) : path;
  const PartialFile partial{fmt::format("{}.{}.partial", target.string(), getpid())};
  std::error_code error = write_durably(partial.path, write);
  if (!error) fs::rename(partial.path, target, error);
  if (error)
    throw Error(Fault::other, fmt::format("{}: cannot write it: {}", path.string(), error.message()));
}

void write_atomically(const fs::path& path, const std::vector<std::span<const std::byte>>& parts) {
  write_atomically(path, [&](const Append& append) {
    for (const auto& part : parts) append(part);
  });
}

void write_atomically(const fs::path& path, std::string_view text) {
  write_atomically(path, std::vector{std::as_bytes(std::span(text))});
}

}  // namespace lamina
