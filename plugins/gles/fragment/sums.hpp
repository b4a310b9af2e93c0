#pragma once

#include "fragment/passes.hpp"

// The terms of each op. A sum refers to the tensor that it reads, which must outlive it.

namespace lamina::gles {

/// `weights` is the place of the filters among the step's inputs.
[[nodiscard]] Sum convolution_sum(const Node& conv, const Tensor& x, int weights);
/// Each sample of `a` is a row, whatever its channels and positions, so that flattening it costs nothing.
[[nodiscard]] Sum matmul_sum(const Node& matmul, const Tensor& a, int weights);
/// For pooling and resampling.
[[nodiscard]] Sum window_sum(Script& script, const Node& window, const Tensor& x);

/// Reduces the one axis along which `result` is shorter than x. If there is none, it copies x.
[[nodiscard]] Sum reduction_sum(const Tensor& x, const Geometry& result, Mix mix);

}  // namespace lamina::gles
