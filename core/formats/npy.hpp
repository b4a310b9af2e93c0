#pragma once

#include <filesystem>

#include "formats/stored_types.hpp"

namespace lamina {

struct NpyHeader {
  const StoredType* type = nullptr;
  Shape shape;
  std::endian order = std::endian::little;
  bool column_major = false;
};

/// Leaves the file at the array's first element.
[[nodiscard]] NpyHeader read_npy_header(InputFile& file, const std::filesystem::path& path);

/// Reads a NumPy array of numbers, in either byte order and either axis order. Types that Lamina lacks
/// are converted: float64 to f32, bool to u8, and other integers to i32.
[[nodiscard]] HostTensor read_npy(const std::filesystem::path& path);
/// Replaces the file atomically. NumPy has no type for bf16 or bits.
void write_npy(const std::filesystem::path& path, const HostTensor& tensor);

}  // namespace lamina
