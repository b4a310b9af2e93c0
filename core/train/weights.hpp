#pragma once

#include "formats/safetensors.hpp"
#include "model/parameter.hpp"

namespace lamina {

/// Named tensors from a file, Lamina's or another program's, as a model's weights.
class StoredWeights {
 public:
  /// Opens a safetensors file.
  explicit StoredWeights(const std::filesystem::path& file);
  StoredWeights(std::filesystem::path file, LazyTensors tensors);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const LazyTensors& tensors() const { return tensors_; }

  /// Throws a data error, which lists the differences, unless the file holds exactly these tensors. Those of
  /// the `heads` may differ in their first axis alone.
  void check(std::span<const Parameter> parameters, const std::set<std::string>& heads = {}) const;
  /// Whether it holds a tensor of the parameter's name and shape.
  [[nodiscard]] bool fits(const Parameter& parameter) const;
  /// In the parameter's own element type.
  [[nodiscard]] LazyTensor value(const Parameter& parameter) const;

 private:
  std::filesystem::path file_;
  LazyTensors tensors_;
};

}  // namespace lamina
