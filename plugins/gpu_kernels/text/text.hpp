#pragma once

#include <string_view>

// The files of this folder, embedded by the build.

namespace lamina::gpu::text {

extern const std::string_view cuda, fragment, glsl, opencl;
extern const std::string_view common, convolution, depthwise, each, gather, matrices, padding, product,
    reduce, totals, weight_gradient, window, winograd;

}  // namespace lamina::gpu::text
