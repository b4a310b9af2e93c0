#pragma once

#include "data/dataset.hpp"
#include "train/step_graph.hpp"

namespace lamina {

struct Datasets {
  Dataset train;
  Dataset validation;
};

/// Opens the recipe's data. Without `data.val`, a tenth of `data.train` is held out. Each set has
/// `notes` for the user.
[[nodiscard]] Datasets open_datasets(const Recipe& recipe, const Registry& registry,
                                     const ReadingProgress& progress = {});
/// The same validation set, without opening more than it needs.
[[nodiscard]] Dataset open_validation_set(const Recipe& recipe, const Registry& registry,
                                          const ReadingProgress& progress = {});

/// Replaces a config's data with that of another config, with a YOLO data.yaml's, or with a folder of IDX
/// files, of CIFAR batches, of class folders or of pictures to restore. Preprocessing and classes belong to
/// the model, and stay.
void use_data(Setting& config, const std::filesystem::path& data);

/// What one pass over a dataset runs: its full batches if it has any, and then a short last one. Whole
/// pictures get their plans as they come.
[[nodiscard]] std::vector<Workload> pass_workloads(Purpose purpose, const Dataset& dataset, Index batch);

}  // namespace lamina
