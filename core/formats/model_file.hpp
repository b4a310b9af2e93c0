#pragma once

#include <lamina/graph.hpp>

#include "formats/safetensors.hpp"
#include "model/description.hpp"

namespace lamina {

/// The range of each layer's output, by the layer's name.
using LayerRanges = std::map<std::string, Extremes>;

/// A safetensors file whose metadata holds all that is needed to run its tensors as a model.
struct ModelFile {
  ModelDescription description;
  Setting task;           ///< As the config's `task`: a name, or a map with options. Null for the default.
  Setting loss;           ///< What it was trained with, as `train.loss`. Null for the task's default.
  Setting preprocessing;  ///< A map, or null. Mistakes that `Options` finds in it blame the file.
  std::vector<std::string> classes;
  NamedTensors tensors;
  Setting progress;            ///< In a checkpoint, how far its run has come. Otherwise null.
  LazyTensors training_state;  ///< In a checkpoint, the other tensors that its run needs to go on.
  std::string held_out;        ///< The fingerprint of the samples that training held out, if it did.
  LayerRanges ranges;          ///< Empty unless it has been calibrated.
};

/// What starts the names of a checkpoint's `training_state` in its file.
inline constexpr std::string_view training_state_prefix = "lamina.training/";

/// A config that says the same, but for the tensors.
[[nodiscard]] Setting config_of(const ModelFile& model);

/// What a file of weights says of the data that they learned from. Both are empty unless Lamina wrote it.
struct Provenance {
  std::vector<std::string> classes;
  std::string held_out;
};

[[nodiscard]] Provenance read_provenance(const std::filesystem::path& path);

/// A model file whose weights are not in memory. They take the place of the model's `tensors`.
struct LazyModelFile {
  ModelFile model;
  LazyTensors weights;
};

[[nodiscard]] LazyModelFile with_lazy_weights(ModelFile model);

/// Refuses a file of a newer format version, and plain safetensors with no description.
[[nodiscard]] LazyModelFile open_model_file(const std::filesystem::path& path, const Registry& registry);
[[nodiscard]] ModelFile read_model_file(const std::filesystem::path& path, const Registry& registry);
/// Replaces the file atomically.
void stream_model_file(const std::filesystem::path& path, LazyModelFile file);
void write_model_file(const std::filesystem::path& path, ModelFile model);

}  // namespace lamina
