#pragma once

#include <lamina/options.hpp>

namespace lamina {

/// A config's `compare` section.
struct CompareSettings {
  std::vector<std::string>
      backends;  ///< Each is one backend, or several in order of preference, joined by "+".
  std::string reference;
  std::vector<std::string> inputs;  ///< A file for each of the model's inputs, or none for random data.
  bool train = false;
  std::optional<Index> batch;
  std::optional<double> tolerance;
  std::optional<std::filesystem::path> html;
  std::optional<std::filesystem::path> save_case;
};

[[nodiscard]] CompareSettings read_compare_settings(const Setting& config);

}  // namespace lamina
