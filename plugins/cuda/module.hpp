#pragma once

#include "context.hpp"
#include "runtime/device.hpp"

namespace lamina::cuda {

/// A compiled program that the driver has loaded.
class Module final : public gpu::Executable {
 public:
  Module(const Context& context, CUstream stream, std::string binary, Index group_size, bool starts_early);

  [[nodiscard]] std::string binary() const override { return binary_; }
  void launch(std::span<const BufferView> tensors, std::span<const std::int32_t> sizes,
              Index groups) override;

 private:
  const Context* context_;
  CUstream stream_;
  std::string binary_;
  Index group_size_;
  bool starts_early_;
  Owned<CUmodule> module_;
  CUfunction function_ = nullptr;
};

}  // namespace lamina::cuda
