#pragma once

#include <atomic>
#include <map>
#include <typeindex>

#include "branches.hpp"
#include "compiler.hpp"
#include "runtime/device.hpp"
#include "transfers.hpp"

namespace lamina::cuda {

/// A line on each GPU. It creates no context.
[[nodiscard]] std::vector<std::string> list_devices();

/// One GPU. All its work goes to one stream, but for prefetches.
class CudaDevice final : public gpu::GpuDevice {
 public:
  explicit CudaDevice(const DeviceOptions& options);
  ~CudaDevice() override;

  [[nodiscard]] std::unique_ptr<Buffer> allocate(Index bytes) override;
  [[nodiscard]] Index alignment() const override { return 256; }

  void upload(std::span<const std::byte> source, const BufferView& target) override;
  void download(const BufferView& source, std::span<std::byte> target) override;
  void prefetch(std::span<const std::byte> source) override;
  void copy(const BufferView& source, const BufferView& target) override;

  void finish() override;
  double time(const Launches& launches) override;
  /// The first call runs the launches as they are, since kernels build, allocate and tune in their first run.
  /// The second captures them as a graph; it and all later calls launch that.
  [[nodiscard]] Launches record(Launches launches) override;
  void start_kernel(const Arguments& arguments) override;

  [[nodiscard]] std::unique_ptr<gpu::Executable> build(const gpu::ProgramText& text) override;
  [[nodiscard]] std::unique_ptr<gpu::Executable> restore(const gpu::ProgramText& text,
                                                         const std::string& binary) override;
  [[nodiscard]] bool builds_in_parallel() const override { return true; }

  [[nodiscard]] const Context& context() const { return *context_; }
  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  [[nodiscard]] bool training() const { return training_; }
  /// As LAMINA_CUDNN says, or else in every precision but fp32.
  [[nodiscard]] bool allows_cudnn() const { return allows_cudnn_; }

  /// The device's one `T`, which holds a library's state. It is made from the device when first asked for.
  template <class T>
  [[nodiscard]] T& session() {
    std::shared_ptr<void>& held = sessions_[typeid(T)];
    if (!held) held = std::make_shared<T>(*this);
    return *static_cast<T*>(held.get());
  }

 private:
  CudaDevice(std::unique_ptr<Context> context, const DeviceOptions& options);

  [[nodiscard]] Owned<CUgraphExec> capture(const Launches& launches);

  std::unique_ptr<Context> context_;
  bool training_;
  bool allows_cudnn_;
  Compiler compiler_;
  std::atomic<bool> all_queued_;  ///< What is being timed. It outlives the stream, which waits for it.
  Owned<CUstream> stream_;
  PinnedChannel channel_;
  std::optional<Prefetcher> prefetcher_;
  std::optional<Branches> branches_;  ///< During a capture.
  std::map<std::type_index, std::shared_ptr<void>> sessions_;
};

}  // namespace lamina::cuda
