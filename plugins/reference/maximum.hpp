#pragma once

#include <cmath>
#include <limits>

#include <lamina/tensor.hpp>

namespace lamina::reference {

/// The first of the largest values that it is offered, or the first NaN.
struct Maximum {
  double value = -std::numeric_limits<double>::infinity();
  Index index = -1;

  void offer(double candidate, Index its_index) {
    const bool wins = candidate > value || (std::isnan(candidate) && !std::isnan(value));
    if (wins || index < 0) *this = {candidate, its_index};
  }
};

}  // namespace lamina::reference
