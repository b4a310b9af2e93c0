#pragma once

#include <lamina/model.hpp>

#include "cli/workspace.hpp"
#include "data/image.hpp"
#include "gpu/helpers.hpp"

namespace lamina::test {

/// A user's folder in which the program trains small models.
struct Models : Workspace {
  /// Takes one step on generated data, and returns the model file.
  std::filesystem::path trained(const std::string& name, const std::string& config) {
    write(name + ".yaml",
          config +
              "\ndata: {train: {type: synthetic, samples: 8}, val: {type: synthetic, samples: 4}}\n"
              "train: {steps: 1, batch: 4, optimizer: {type: sgd, lr: 0.01}}");
    succeed("train " + name + ".yaml --backend cpu --out " + name);
    return path() / name / "best.safetensors";
  }

  std::filesystem::path classifier() {
    return trained("classifier", R"(task: classify
model:
  input: [3, 16, 16]
  layers:
    - {type: conv, channels: 16, kernel: 3, padding: same}
    - relu
    - {type: conv, channels: 16, kernel: 3, padding: same}
    - flatten
    - {type: dense, units: 128}
    - {type: dense, units: 4})");
  }
};

[[nodiscard]] inline Image noise(Index width, Index height, std::uint32_t seed = 0, Index channels = 3) {
  return to_image(random_tensor({channels, height, width}, seed, 0, 255, DType::u8));
}

}  // namespace lamina::test
