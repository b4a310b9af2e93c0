#pragma once

#include <filesystem>

#include <lamina/tensor.hpp>

namespace lamina {

/// Reads a NumPy array of numbers, in either byte order and either axis order. Types that Lamina lacks
/// are converted: float64 to f32, bool to u8, and other integers to i32.
[[nodiscard]] HostTensor read_npy(const std::filesystem::path& path);
/// Replaces the file atomically. NumPy has no type for bf16 or bits.
void write_npy(const std::filesystem::path& path, const HostTensor& tensor);

}  // namespace lamina
