#pragma once

#include <filesystem>
#include <string_view>

namespace lamina::test {

/// A new, empty folder that is removed with everything in it.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(const std::filesystem::path& name) const {
    return path_ / name;
  }

  /// Writes a file, with any folders that lead to it, and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view contents);

 private:
  std::filesystem::path path_;
};

}  // namespace lamina::test
