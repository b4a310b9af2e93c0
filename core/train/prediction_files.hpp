#pragma once

#include <set>

#include "train/recipe.hpp"

// The files that `predict` reads and writes.

namespace lamina {

/// The files for one run of a model: one for each of its inputs.
using InputFiles = std::vector<std::filesystem::path>;

[[nodiscard]] bool is_tensor_file(const std::filesystem::path& path);

/// The paths, with each folder replaced by the pictures in it and below it, in groups of `inputs`.
[[nodiscard]] std::vector<InputFiles> list_inputs(std::span<const std::string> paths, std::size_t inputs);

/// Adds a picture, through the recipe's preprocessing, as a batch's first input.
void add_picture(const Recipe& recipe, const Picture& picture, Batch& batch);
/// Adds a tensor as a batch's next input. Throws a data error that starts with `name` if it does not fit.
void add_tensor(const Recipe& recipe, HostTensor tensor, const std::string& name, Batch& batch);

/// Reads a picture through the recipe's preprocessing, and .npy tensors as they are. Throws a data error that
/// names the file.
[[nodiscard]] Batch read_inputs(const Recipe& recipe, const InputFiles& files);
/// For a model with one input.
[[nodiscard]] inline Batch read_input(const Recipe& recipe, const std::filesystem::path& file) {
  return read_inputs(recipe, {file});
}

/// Writes output_0.npy, output_1.npy and so on.
void write_outputs(const std::filesystem::path& folder, std::span<const HostTensor> outputs);

/// Names files in a folder after the inputs that they come from, but never as an input or as each other.
class OutputNames {
 public:
  OutputNames(std::filesystem::path folder, std::span<const InputFiles> inputs);

  /// NAME.EXTENSION, or else the first of NAME-2.EXTENSION, NAME-3.EXTENSION... that is free.
  [[nodiscard]] std::filesystem::path take(const std::filesystem::path& input, const std::string& extension);

 private:
  std::filesystem::path folder_;
  std::set<std::string> taken_;         ///< With links resolved.
  std::map<std::string, Index> tried_;  ///< How many names, for each NAME.EXTENSION.
};

}  // namespace lamina
