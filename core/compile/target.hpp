#pragma once

#include <set>

#include <lamina/registry.hpp>

namespace lamina {

/// An open device, with the kernels registered for it.
struct Target {
  std::string name;  ///< As the user would type it: "cpu", "opencl:1".
  std::unique_ptr<Device> device;
  std::vector<KernelFactory> factories;  ///< Highest priority first.
  /// Opens the same device again, at another precision.
  std::function<std::unique_ptr<Device>(Precision)> reopen;
  /// Layers that run on no target but those that name them here.
  std::set<std::string> pinned;
  bool reserved = false;  ///< It runs only the layers in `pinned`.
};

struct CompileOptions {
  /// Off, no node is folded or fused.
  bool optimize = true;
  /// Gives each tensor a buffer of its own, between guard bytes, and poisons it before each run. A kernel
  /// that writes outside its outputs and workspace raises a mismatch error.
  bool guard = false;
  /// Off, a plan is made even if its devices have no room for it, so that it can be looked at.
  bool must_fit = true;
  /// Off, what follows from the weights alone is worked out on every run, and is not kept between runs.
  bool hoist = true;
};

}  // namespace lamina
