#pragma once

#include "data/dataset.hpp"
#include "train/step_graph.hpp"

namespace lamina {

struct Datasets {
  Dataset train;
  Dataset validation;
};

/// Opens the recipe's data. Without `data.val`, a tenth of `data.train` is held out.
[[nodiscard]] Datasets open_datasets(const Recipe& recipe, const Registry& registry);
/// The same validation set, without opening more than it needs.
[[nodiscard]] Dataset open_validation_set(const Recipe& recipe, const Registry& registry);

/// Replaces a config's data with that of another config, or with the IDX files in a folder. Preprocessing
/// and classes belong to the model, and stay.
void use_data(Setting& config, const std::filesystem::path& data);

/// What one pass over a dataset runs: its full batches if it has any, and then a short last one.
[[nodiscard]] std::vector<Workload> pass_workloads(Purpose purpose, const Dataset& dataset, Index batch);

}  // namespace lamina
