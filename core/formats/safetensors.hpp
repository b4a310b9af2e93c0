#pragma once

#include <filesystem>
#include <map>

#include <lamina/tensor.hpp>

namespace lamina {

using NamedTensors = std::map<std::string, HostTensor, std::less<>>;

struct Safetensors {
  NamedTensors tensors;
  std::map<std::string, std::string> metadata;
};

/// Types that Lamina lacks are converted: F64 to f32, BOOL to u8, and other integers to i32.
[[nodiscard]] Safetensors read_safetensors(const std::filesystem::path& path);
[[nodiscard]] std::map<std::string, std::string> read_safetensors_metadata(const std::filesystem::path& path);
/// Replaces the file atomically.
void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors,
                       const std::map<std::string, std::string>& metadata = {});

}  // namespace lamina
