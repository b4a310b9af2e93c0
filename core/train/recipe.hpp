#pragma once

#include "data/settings.hpp"
#include "formats/model_file.hpp"
#include "train/distributed/settings.hpp"
#include "train/initialization.hpp"
#include "train/model_source.hpp"
#include "train/settings.hpp"

namespace lamina {

/// All that a config says, checked. No samples and no `model.weights` have been read.
struct Recipe {
  std::string task_name;
  std::unique_ptr<Task> task;
  bool names_objective = false;  ///< Whether it gives a task or a loss; a bare network gives neither.
  std::vector<std::string> backends;
  std::uint64_t seed = 0;
  ModelDescription description;
  Initialization initialization;
  std::optional<std::filesystem::path> weights_file;
  std::shared_ptr<const StoredWeights> imported_weights;  ///< They count if there is no such file.
  LayerRanges ranges;  ///< Empty unless they were measured with these weights, layers and inputs.
  DataSettings data;
  TrainSettings train;
  DistributedSettings distributed;
  Setting config;  ///< What it was read from, with absolute paths.

  [[nodiscard]] bool has_weights() const { return weights_file || imported_weights; }
  /// Null if it has none.
  [[nodiscard]] std::shared_ptr<const StoredWeights> load_weights() const;
  [[nodiscard]] Reading reading() const { return {&data.preprocessing, data.classes}; }

  /// All that a file needs to run the model with these weights.
  [[nodiscard]] ModelFile model_file(NamedTensors weights) const;

  /// Throws a usage error about a key, given by its path, with the place where it or its section stands.
  [[noreturn]] void fail(const std::vector<std::string>& key, const std::string& message) const;
};

[[nodiscard]] Recipe read_recipe(const ModelSource& source, const Registry& registry);

}  // namespace lamina
