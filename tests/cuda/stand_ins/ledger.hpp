#pragma once

#include <lamina/tensor.hpp>

// The stand-ins take the place of NVIDIA's libraries, so that the plugin's host code can run with no GPU.
// They hold it to the documented rules as we read them, and prove nothing about real hardware.

namespace lamina::stand_in {

/// What tests set and read. The library exports one, as `stand_in_ledger`.
struct Ledger {
  int architecture = 90;
  Index free_bytes = Index{4} << 30;
  Index cudnn_refusals = 0;  ///< So many of the coming executions are refused.

  std::vector<std::string> broken_rules;
  Index live_objects = 0;
  Index graph_launches = 0;
  Index branches = 0;        ///< Captured kernels that did not just follow the one before.
  Index plain_launches = 0;  ///< Kernels and library calls that were neither captured nor replayed.
  Index bytes_uploaded = 0;
  Index tensor_core_calls = 0;
  Index cudnn_plans = 0;
};

}  // namespace lamina::stand_in
