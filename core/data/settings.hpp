#pragma once

#include <lamina/data_source.hpp>

#include "data/preprocessing.hpp"
#include "model/description.hpp"

namespace lamina {

/// A config's `data` section. No source has been opened.
struct DataSettings {
  Preprocessing preprocessing;
  std::vector<std::string> classes;
  std::unique_ptr<DataSource> train;  ///< Each may be null.
  std::unique_ptr<DataSource> val;

  /// Whether training batches have `partner_targets`.
  [[nodiscard]] bool mixes() const { return false; }
};

[[nodiscard]] DataSettings read_data_settings(Options& data, std::span<const ModelInput> inputs,
                                              const Registry& registry);

/// Adds the core's own data sources.
void register_data_sources(Registry& registry);

}  // namespace lamina
