#pragma once

#include <map>

#include <lamina/setting.hpp>

namespace lamina {

/// The values of a config that decide what a run learns, under dotted keys. Paths are not among them: files
/// may move, and the samples have a check of their own.
using RunSettings = std::map<std::string, std::string>;

[[nodiscard]] RunSettings run_settings(const Setting& config);

/// Compares the config of a run that resumes with the settings that it had. Returns a line for each change
/// that a run can take, and throws a usage error that lists the others, and ends with the `advice`.
[[nodiscard]] std::vector<std::string> check_changes(RunSettings before, const Setting& config,
                                                     const std::string& advice);

}  // namespace lamina
