#pragma once

#include "conv/problem.hpp"

namespace lamina::cpu {

/// How a direct convolution is cut up for the caches and the threads.
struct Split {
  Index workers = 1;
  /// Whether the workers share every block and divide the filters. Otherwise each has blocks of its own.
  bool shared = false;
  /// Whether the filters leave a core's cache between one block and the next.
  bool filters_stream = false;
  Index block_cells = 0;

  /// With `pairs`, products read bf16.
  Split(const ConvProblem& problem, bool pairs, Index most_workers);
};

}  // namespace lamina::cpu
