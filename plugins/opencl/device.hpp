#pragma once

#include "hardware.hpp"
#include "runtime/device.hpp"

namespace lamina::opencl {

/// A context with one queue, which runs in order.
class OpenClDevice final : public gpu::GpuDevice {
 public:
  OpenClDevice(const Hardware& hardware, Precision precision, bool textures);
  ~OpenClDevice() override;

  [[nodiscard]] std::unique_ptr<Buffer> allocate(Index bytes) override;
  [[nodiscard]] std::unique_ptr<Buffer> allocate_texture(DType stored, Index bytes) override;
  void upload(std::span<const std::byte> source, const BufferView& target) override;
  void download(const BufferView& source, std::span<std::byte> target) override;
  void copy(const BufferView& source, const BufferView& target) override;
  void finish() override;

  [[nodiscard]] std::unique_ptr<gpu::Executable> build(const gpu::ProgramText& text) override;
  [[nodiscard]] std::unique_ptr<gpu::Executable> restore(const gpu::ProgramText& text,
                                                         const std::string& binary) override;
  /// PoCL compiles under one lock, and makes its machine code only at a launch.
  [[nodiscard]] bool builds_in_parallel() const override { return !profile().software; }

 private:
  cl::Device device_;
  std::shared_ptr<cl::CommandQueue> queue_;
  cl::Context context_;
};

}  // namespace lamina::opencl
