#pragma once

#include "on_demand/library.hpp"

namespace lamina::cuda {

using on_demand::Library;

/// Throws the error for a call that gave this status. Each of NVIDIA's libraries defines it for its own type.
template <class Status>
[[noreturn]] void fail(const char* call, Status status);

struct Failure {
  [[noreturn]] static void raise(const char* call, auto status) { fail(call, status); }
};

}  // namespace lamina::cuda
