#include "support/temp_folder.hpp"

#include <cstdlib>
#include <fstream>

namespace lamina::test {

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "lamina-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempFolder::write(const std::filesystem::path& name, std::string_view contents) {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream stream(file, std::ios::binary);
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  stream << contents << std::flush;
  return file;
}

}  // namespace lamina::test
