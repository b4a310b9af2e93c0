#pragma once

#include <lamina/data_source.hpp>

#include "data/preprocessing.hpp"
#include "model/description.hpp"

namespace lamina {

class Augmentation;

/// How samples are fetched. None of it changes a batch.
struct Loading {
  int workers = 0;                      ///< Threads; 0 leaves the choice to the machine.
  Index cache_bytes = Index{1} << 30U;  ///< Of decoded pictures, for each set.
  bool verifies = true;                 ///< Whether every picture is read before the work starts.
  bool skips_unreadable = true;
  int cores = 0;  ///< The process's share of its host's; 0 if it has them all.

  /// The threads that work beside a model.
  [[nodiscard]] int background_threads() const;
  /// The threads for when nothing else runs.
  [[nodiscard]] int foreground_threads() const;
};

/// A config's `data` section. No source has been opened.
struct DataSettings {
  Preprocessing preprocessing;
  std::vector<std::string> classes;
  std::unique_ptr<DataSource> train;  ///< Each of these three may be null.
  std::unique_ptr<DataSource> val;
  std::shared_ptr<const Augmentation> augmentation;
  Loading loading;

  /// Whether training batches have `partner_targets`.
  [[nodiscard]] bool mixes() const;
};

[[nodiscard]] DataSettings read_data_settings(Options& data, std::span<const ModelInput> inputs,
                                              const Registry& registry);

/// Adds the core's own data sources.
void register_data_sources(Registry& registry);

}  // namespace lamina
