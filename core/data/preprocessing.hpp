#pragma once

#include <lamina/options.hpp>

#include "data/image.hpp"

namespace lamina {

/// How a sample becomes a model's input. Training, scoring and predicting all go through it.
class Preprocessing {
 public:
  /// Reads `normalize` from a config's `data` section. `input` is the model's, with its open axes.
  Preprocessing(Options& data, std::vector<std::optional<Index>> input);

  /// The keys of a `data` section that read back as the same preprocessing.
  [[nodiscard]] Setting setting() const;

  /// Brings a picture to the model's channels and size. Throws a usage error if the model takes no pictures.
  [[nodiscard]] HostTensor fit(Image image) const;

  /// Scales u8 pixels to 0..1, and normalises each channel. `target` has room for the sample's elements.
  void normalize(const HostTensor& sample, std::span<float> target) const;

 private:
  std::vector<std::optional<Index>> input_;
  std::vector<double> mean_;  ///< One for all channels, or one for each.
  std::vector<double> deviation_;
};

}  // namespace lamina
