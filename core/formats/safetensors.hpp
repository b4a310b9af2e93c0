#pragma once

#include <filesystem>

#include "graph/lazy_tensor.hpp"

namespace lamina {

template <class Tensors>
struct SafetensorsOf {
  Tensors tensors;
  std::map<std::string, std::string> metadata;
};
using Safetensors = SafetensorsOf<NamedTensors>;

/// Checks the file, and keeps it open for its tensors, which one thread at a time may ask for. Types that
/// Lamina lacks are converted: F64 to f32, BOOL to u8, and other integers to i32.
[[nodiscard]] SafetensorsOf<LazyTensors> open_safetensors(const std::filesystem::path& path);
[[nodiscard]] Safetensors read_safetensors(const std::filesystem::path& path);
[[nodiscard]] std::map<std::string, std::string> read_safetensors_metadata(const std::filesystem::path& path);

/// Replaces the file atomically, with one tensor in memory at a time.
void stream_safetensors(const std::filesystem::path& path, const SafetensorsOf<LazyTensors>& contents);
void write_safetensors(const std::filesystem::path& path, NamedTensors tensors,
                       const std::map<std::string, std::string>& metadata = {});

}  // namespace lamina
