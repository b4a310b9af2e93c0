#pragma once

#include <lamina/setting.hpp>

namespace lamina {

/// Compares the config of a run that resumes with the one that it started with. Returns a line for each
/// change that a run can take, and throws a usage error that lists the others.
[[nodiscard]] std::vector<std::string> check_changes(const Setting& before, const Setting& now);

}  // namespace lamina
