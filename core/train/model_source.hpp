#pragma once

#include <lamina/registry.hpp>

#include "formats/model_file.hpp"
#include "train/config_changes.hpp"
#include "train/weights.hpp"

namespace lamina {

/// A config, with what `model.import` names laid under it.
struct ModelSource {
  Setting config;
  std::shared_ptr<const StoredWeights> weights;  ///< The imported file's, if it has any.
  LayerRanges ranges;                            ///< Measured with those weights.
  RunSettings ranges_premises;                   ///< What else they were measured with.
};

/// Of the file that the weights will come from.
[[nodiscard]] Provenance provenance_of(const Setting& config);

/// Whether a MODEL is a file that Lamina wrote.
[[nodiscard]] bool is_model_file(const std::filesystem::path& file);

/// Opens a MODEL, and applies the overrides. Any file but YAML stands for a config that imports it.
/// `weights` takes the place of `model.weights`.
[[nodiscard]] ModelSource open_model(const std::filesystem::path& file,
                                     const std::vector<std::string>& overrides, const Registry& registry,
                                     const Setting* weights = nullptr);

/// For running trained weights. Unless the config names the classes, their file does.
[[nodiscard]] ModelSource with_stored_classes(ModelSource source);
/// For predicting. A model file names the loss that it was trained with, whose plugin need not be there.
[[nodiscard]] ModelSource without_unknown_loss(ModelSource source, const Registry& registry);

/// All that the ranges of a model's layers depend on, but for its weights and the pictures that it is shown.
[[nodiscard]] RunSettings premises_of_ranges(const ModelFile& model);

}  // namespace lamina
