#pragma once

#include <span>
#include <string>

#include <lamina/tensor.hpp>

namespace lamina {

// The records of a TensorBoard event file. A file is its header, and then any number of the others.

struct TaggedScalar {
  std::string tag;
  double value = 0;
};

[[nodiscard]] std::string event_log_header();
[[nodiscard]] std::string scalars_event(Index step, std::span<const TaggedScalar> scalars);

}  // namespace lamina
