#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lamina {

/// Whether one could be a slip of the fingers for the other.
[[nodiscard]] bool looks_like(std::string_view first, std::string_view second);

/// `unknown KIND "name"`, then the nearest of `valid`, or all of them if none is near.
[[nodiscard]] std::string unknown_name(std::string_view kind, std::string_view name,
                                       const std::vector<std::string>& valid);

}  // namespace lamina
