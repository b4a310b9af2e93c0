#pragma once

#include <lamina/builder.hpp>

namespace lamina {

/// The two matrices whose product, with the first transposed, is a dense layer's weight gradient.
struct Factors {
  Value errors;
  Value inputs;
};

/// A tensor that is being trained, and its gradient.
struct Slope {
  std::string name;
  std::string layer;
  Value weight;
  Value gradient;
  std::string state = name;  ///< That which `weight` is: the tensor itself, or the rank's shard of it.
  std::string cohort;
  std::optional<Factors> factors;  ///< If they are to be sent in place of the gradient.
  bool is_probe = false;           ///< It is summed to be measured, and updates nothing.
};

/// Emits the wait for some slopes whose sums over the ranks are under way, and returns them summed.
using Delivery = std::function<std::vector<Slope>()>;

}  // namespace lamina
