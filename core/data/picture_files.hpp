#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

// Finding pictures among whatever else lies in people's folders.

namespace lamina {

/// Whether it starts with a dot, or is one that archivers and file servers leave behind.
[[nodiscard]] bool is_hidden(const std::filesystem::path& path);
[[nodiscard]] bool is_named_like_jpeg(const std::filesystem::path& path);

/// Whether it is a picture, or is named like one: a file that is damaged, or in a format that cannot be read,
/// must be reported and not passed over.
[[nodiscard]] bool counts_as_picture(const std::filesystem::directory_entry& entry);

inline constexpr std::size_t every_picture = std::numeric_limits<std::size_t>::max();
using OnLink = std::function<void(const std::filesystem::path&)>;

/// The pictures in a folder and below it, in order of name, or the first `most` that are found. Hidden
/// entries and links to folders are left out. Throws a data error if a folder cannot be read.
[[nodiscard]] std::vector<std::string> pictures_below(const std::filesystem::path& folder,
                                                      std::size_t most = every_picture,
                                                      const OnLink& on_linked_folder = {});
/// The same, but a folder without pictures is a data error.
[[nodiscard]] std::vector<std::string> require_pictures_below(const std::filesystem::path& folder);

/// What lies directly in a folder and is not hidden, in order of name.
[[nodiscard]] std::vector<std::filesystem::directory_entry> entries_of(const std::filesystem::path& folder);

}  // namespace lamina
