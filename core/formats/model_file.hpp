#pragma once

#include "formats/safetensors.hpp"
#include "model/description.hpp"

namespace lamina {

/// A safetensors file whose metadata holds all that is needed to run its tensors as a model.
struct ModelFile {
  ModelDescription description;
  std::string task;
  Setting loss;           ///< What it was trained with, as `train.loss`. Null for the task's default.
  Setting preprocessing;  ///< A map, or null. Mistakes that `Options` finds in it blame the file.
  std::vector<std::string> classes;
  NamedTensors tensors;
};

/// Refuses a file of a newer format version, and plain safetensors with no description.
[[nodiscard]] ModelFile read_model_file(const std::filesystem::path& path, const Registry& registry);
/// Replaces the file atomically.
void write_model_file(const std::filesystem::path& path, const ModelFile& model);

}  // namespace lamina
