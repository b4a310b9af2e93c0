#pragma once

#include "formats/onnx/document.hpp"
#include "formats/onnx/export.hpp"
#include "formats/onnx/import.hpp"
#include "support/support.hpp"

namespace lamina::test {

using Tensors = std::vector<HostTensor>;

/// Every layer that the program has.
[[nodiscard]] const Registry& all_layers();

[[nodiscard]] Tensors outputs_of(const ModelFile& model, const Tensors& inputs,
                                 const Registry& registry = all_layers());
[[nodiscard]] double worst_error(const Tensors& actual, const Tensors& expected);

/// The model after it has been exported to ONNX and imported again.
[[nodiscard]] ModelFile round_trip(const ModelFile& model, const Registry& registry = all_layers());

}  // namespace lamina::test
