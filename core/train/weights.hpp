#pragma once

#include "formats/safetensors.hpp"
#include "model/parameter.hpp"

namespace lamina {

/// The tensors of a safetensors file, Lamina's or PyTorch's, as a model's weights.
class StoredWeights {
 public:
  explicit StoredWeights(std::filesystem::path file);

  /// Throws a data error, which lists the differences, unless the file holds exactly these tensors.
  void check(std::span<const Parameter> parameters) const;
  /// In the parameter's own element type.
  [[nodiscard]] HostTensor value(const Parameter& parameter) const;

 private:
  std::filesystem::path file_;
  NamedTensors tensors_;
};

}  // namespace lamina
