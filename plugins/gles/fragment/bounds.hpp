#pragma once

#include "fragment/codec.hpp"

namespace lamina::gles {

[[nodiscard]] Extremes joined(Extremes first, Extremes second);

/// Where an instruction's result lies for certain, if the program's inputs lie within these bounds.
[[nodiscard]] Extremes bounds_of(const Program& program, int result, std::span<const Extremes> inputs);

}  // namespace lamina::gles
