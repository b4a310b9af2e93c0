#pragma once

#include "train/runner.hpp"

namespace lamina {

/// What a model made of one file.
struct FilePrediction {
  std::filesystem::path input;
  std::vector<HostTensor> outputs;
  /// One for a picture. For a tensor one for each sample, or none if the task cannot read the outputs.
  std::vector<Prediction> samples;
};

[[nodiscard]] bool is_tensor_file(const std::filesystem::path& path);

/// The paths, with each folder replaced by the pictures in it and below it, in order of name. Hidden
/// entries are left out, and so are files that neither are pictures nor are named like them.
[[nodiscard]] std::vector<std::filesystem::path> list_inputs(std::span<const std::string> paths);

/// Reads a picture through the recipe's preprocessing, or a .npy tensor as it is. Throws a data error that
/// names the file.
[[nodiscard]] Batch read_input(const Recipe& recipe, const std::filesystem::path& file);

/// Runs the model on what `read_input` gave for the file, and ranks up to `top` classes.
[[nodiscard]] FilePrediction predict_file(Runner& runner, const std::filesystem::path& file, Batch batch,
                                          Index top);

/// Writes output_0.npy, output_1.npy and so on.
void write_outputs(const std::filesystem::path& folder, std::span<const HostTensor> outputs);

}  // namespace lamina
