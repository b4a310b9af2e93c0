#pragma once

#include <filesystem>
#include <fstream>

#include <lamina/error.hpp>
#include <lamina/tensor.hpp>

namespace lamina {

/// A regular file, read from front to back. Its errors name it.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path, Fault fault = Fault::data);

  [[nodiscard]] Index remaining() const { return remaining_; }

  // Each checks that the file holds that much before it allocates. `what` names the part for messages.
  [[nodiscard]] std::string read_text(Index bytes, std::string_view what);
  [[nodiscard]] std::uint64_t read_little_endian(int bytes, std::string_view what);
  [[nodiscard]] std::vector<std::byte> read_bytes(Index bytes, std::string_view what);
  void skip(Index bytes, std::string_view what);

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

/// Writes the parts one after another. Whatever happens, `path` holds either all of them or what it
/// held before.
void write_atomically(const std::filesystem::path& path,
                      const std::vector<std::span<const std::byte>>& parts);
void write_atomically(const std::filesystem::path& path, std::string_view text);

}  // namespace lamina
