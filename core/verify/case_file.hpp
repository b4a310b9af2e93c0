#pragma once

#include <filesystem>

#include "verify/fragment.hpp"

// A fragment in a file: safetensors, with the graph as JSON in its metadata.

namespace lamina::verify {

/// The fragment has no assignments, collectives or fused nodes. A file that is there is replaced only if it
/// is a case too.
void write_case(const std::filesystem::path& path, const Fragment& fragment);
/// Throws the usage error that `write_case` would, for a file that holds something else.
void require_case_or_nothing(const std::filesystem::path& path);

/// Throws a data error for a file that is no case, is damaged or has a newer version.
[[nodiscard]] Fragment read_case(const std::filesystem::path& path);

}  // namespace lamina::verify
