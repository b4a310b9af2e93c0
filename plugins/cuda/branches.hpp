#pragma once

#include <lamina/kernel.hpp>

#include "context.hpp"

namespace lamina::cuda {

/// Turns the line of kernels that a stream is capturing into branches. Each kernel waits only for those
/// that write what it uses, or read what it writes, so small ones run beside the rest.
class Branches {
 public:
  Branches(const Context& context, CUstream capturing) : context_(&context), stream_(capturing) {}

  /// What is captured from now to the next call touches only these tensors.
  void start_kernel(const Arguments& arguments);

 private:
  struct Captured {
    std::vector<BufferView> reads;
    std::vector<BufferView> writes;
    std::vector<bool> follows;      ///< For each earlier kernel, whether that has ended when this starts.
    std::vector<CUgraphNode> ends;  ///< When these have ended, it has.

    [[nodiscard]] bool conflicts_with(const Captured& other) const;
  };

  [[nodiscard]] std::vector<CUgraphNode> latest_nodes() const;

  const Context* context_;
  CUstream stream_;
  std::vector<Captured> kernels_;
};

}  // namespace lamina::cuda
