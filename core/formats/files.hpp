#pragma once

#include <filesystem>
#include <fstream>
#include <functional>

#include <lamina/error.hpp>
#include <lamina/tensor.hpp>

namespace lamina {

/// A regular file, read from front to back unless told otherwise. Its errors name it.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path, Fault fault = Fault::data);

  [[nodiscard]] Index remaining() const { return remaining_; }

  // Each checks that the file holds that much before it allocates. `what` names the part for messages.
  [[nodiscard]] std::string read_text(Index bytes, std::string_view what);
  [[nodiscard]] std::uint64_t read_little_endian(int bytes, std::string_view what);
  [[nodiscard]] std::vector<std::byte> read_bytes(Index bytes, std::string_view what);
  void read_into(std::span<std::byte> target, std::string_view what);
  void skip(Index bytes, std::string_view what);
  /// Goes to the place, ahead or behind, that has so many bytes after it.
  void seek(Index remaining);

  [[noreturn]] void fail(const std::string& message) const;

 private:
  void require(Index bytes, std::string_view what) const;
  template <class Container>
  Container read(Index bytes, std::string_view what);

  std::filesystem::path path_;
  Fault fault_;
  std::ifstream stream_;
  Index remaining_ = 0;
};

/// In lower case, with its dot.
[[nodiscard]] std::string extension_of(const std::filesystem::path& path);

/// Makes it and its parents, unless they are there.
void make_folder(const std::filesystem::path& path);

/// Adds bytes to the end of a file.
using Append = std::function<void(std::span<const std::byte>)>;

/// Whatever happens, `path` holds either all that `write` appends or what it held before.
void write_atomically(const std::filesystem::path& path, const std::function<void(const Append&)>& write);
void write_atomically(const std::filesystem::path& path,
                      const std::vector<std::span<const std::byte>>& parts);
void write_atomically(const std::filesystem::path& path, std::string_view text);

}  // namespace lamina
