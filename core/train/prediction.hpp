#pragma once

#include "train/prediction_files.hpp"
#include "train/runner.hpp"

namespace lamina {

/// What a model made of one input.
struct FilePrediction {
  std::filesystem::path input;      ///< The first, if the model has several.
  std::vector<HostTensor> outputs;  ///< None for a picture that was restored.
  /// One for a picture, and one for each sample of a tensor. None if the task cannot read the outputs.
  std::vector<Prediction> samples;
  std::filesystem::path written;  ///< The picture, or the folder of raw outputs, if any.
};

struct PredictionOptions {
  Index top = Reading().top;
  std::optional<Index> tile;                 ///< The largest side of a tile, for a model that restores.
  std::optional<std::filesystem::path> out;  ///< The folder for pictures and raw outputs.
  bool samples_on_device = false;            ///< If not, the host turns, resizes and crops pictures.
  std::function<void(const std::string&)> on_note;
  std::function<void(const FilePrediction&)> on_result;
};

/// Runs the model on each group of files. Other threads read those to come, and draw and write those that
/// are done; results are given in order, on the caller's thread. One bad file must not cost the user the rest
/// of a folder, so data errors are collected, and thrown together at the end.
void predict_files(Runner& runner, std::span<const InputFiles> inputs, const PredictionOptions& options);

}  // namespace lamina
