#pragma once

#include <fmt/core.h>

#include <lamina/error.hpp>
#include <lamina/value.hpp>

namespace lamina {

/// Throws a usage error with this message unless the condition holds.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) throw Error(Fault::usage, fmt::format(message, std::forward<Args>(args)...));
}

inline void require_axis(const Shape& shape, int axis) {
  require(axis >= 0 && axis < std::ssize(shape), "a tensor of shape {} has no axis {}", shape_text(shape),
          axis);
}

inline void require_f32(const Value& value, std::string_view op) {
  require(value.dtype == DType::f32, "{} needs f32 tensors, not {}", op, dtype_name(value.dtype));
}

}  // namespace lamina
