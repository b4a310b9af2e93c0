#include "data/picture_files.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "data/image.hpp"
#include "formats/files.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& path, std::span<const char* const> extensions) {
  return std::ranges::count(extensions, extension_of(path)) > 0;
}

void collect_pictures(const fs::path& folder, std::size_t most, const OnLink& on_link,
                      std::vector<std::string>& pictures) {
  for (const fs::directory_entry& entry : entries_of(folder)) {
    if (pictures.size() == most) return;
    if (counts_as_picture(entry)) {
      pictures.push_back(entry.path().string());
    } else if (std::error_code broken_link; entry.is_directory(broken_link)) {
      if (!entry.is_symlink()) collect_pictures(entry.path(), most, on_link, pictures);
      if (entry.is_symlink() && on_link) on_link(entry.path());
    }
  }
}

}  // namespace

bool is_hidden(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

bool is_named_like_jpeg(const fs::path& path) { return has_extension(path, std::array{".jpeg", ".jpg"}); }

bool counts_as_picture(const fs::directory_entry& entry) {
  constexpr std::array extensions = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg", ".jpg",
                                     ".jxl",  ".pgm", ".png", ".ppm",  ".tif",  ".tiff", ".webp"};
  const bool is_named = has_extension(entry.path(), extensions);
  std::error_code broken_link;
  if (entry.is_regular_file(broken_link)) return is_named || is_image_file(entry.path());
  return is_named && !entry.exists(broken_link);
}

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (!is_hidden(entry->path())) entries.push_back(*entry);
  }
  if (error) {
    throw Error(Fault::data, fmt::format("{}: cannot read the folder: {}", folder.string(), error.message()));
  }
  std::ranges::sort(entries, {},
                    [](const auto& entry) -> const std::string& { return entry.path().native(); });
  return entries;
}

std::vector<std::string> pictures_below(const fs::path& folder, std::size_t most,
                                        const OnLink& on_linked_folder) {
  std::vector<std::string> pictures;
  collect_pictures(folder, most, on_linked_folder, pictures);
  return pictures;
}

std::vector<std::string> require_pictures_below(const fs::path& folder) {
  std::vector<std::string> pictures = pictures_below(folder);
  if (pictures.empty()) throw Error(Fault::data, folder.string() + ": the folder holds no pictures");
  return pictures;
}

}  // namespace lamina
