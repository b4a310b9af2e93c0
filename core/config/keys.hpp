#pragma once

#include <lamina/options.hpp>

namespace lamina {

/// The value of a key, given by its path, or a null setting.
[[nodiscard]] Setting get_key(const Setting& config, const std::vector<std::string>& key);

/// Sets a key, given by its path, and makes the sections that lead to it. A lone name on the way becomes the
/// `type` of its section.
void set_key(Setting& config, const std::vector<std::string>& key, Setting value);

/// The items of an option that is a list, or else its lone value.
[[nodiscard]] std::vector<Setting> items_of(Options& options, const std::string& key);

}  // namespace lamina
