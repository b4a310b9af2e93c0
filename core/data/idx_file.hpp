#pragma once

#include <filesystem>

#include <lamina/tensor.hpp>

namespace lamina {

/// Reads an IDX file, MNIST's format, gzipped or plain. Unsigned bytes stay u8, other integers become
/// i32 and reals f32. Throws a data error that names the file.
[[nodiscard]] HostTensor read_idx(const std::filesystem::path& path);

}  // namespace lamina
