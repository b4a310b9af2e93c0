#pragma once

#include <lamina/kernel.hpp>

#include "runtime/disk_cache.hpp"
#include "runtime/settings.hpp"

namespace lamina::gpu {

/// A complete program in the device's dialect, with one entry point and a fixed group size.
///
/// OpenCL: the kernel is `run`. It takes, for each tensor, a `global uint*` and a `ulong` offset in bytes, or
/// else one `image2d_t`; then an `int` for each size.
/// CUDA: the `extern "C"` kernel is `run`. It takes a pointer for each tensor, then an `int` for each size.
/// GLSL: tensor i is the storage block at binding i, whose bound size must be rounded up to 16 bytes. The
/// sizes are `int sizes[]` at uniform location 1, and the `int` at location 0 is added to gl_WorkGroupID.x,
/// so that several dispatches can share a launch. The compiler may drop uniforms that it finds unused.
struct ProgramText {
  std::string text;
  Index group_size = 1;
};

/// A program that a driver has built.
class Executable {
 public:
  Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  /// What `GpuDevice::restore` takes. Empty if the driver gives none. Unless the device builds in parallel,
  /// it is asked for after the first launch, where some drivers do most of their compiling.
  [[nodiscard]] virtual std::string binary() const = 0;
  /// Starts `groups` groups in a line. It sees all that earlier launches, copies and uploads wrote.
  virtual void launch(std::span<const BufferView> tensors, std::span<const std::int32_t> sizes,
                      Index groups) = 0;
};

/// A program that is built when it is first launched.
class Program;
class ProgramStore;

/// What the shared kernels need of OpenCL, GLES or CUDA.
class GpuDevice : public Device {
 public:
  /// Applies LAMINA_GPU to the profile. With `textures`, activations lie in RGBA textures.
  GpuDevice(const Profile& profile, Precision precision, bool textures = false);
  ~GpuDevice() override;

  [[nodiscard]] std::string description() const override;
  [[nodiscard]] bool is_software_renderer() const final { return profile_.software; }
  [[nodiscard]] Precision precision() const final { return precision_; }
  [[nodiscard]] MemoryLimits memory_limits() const final { return profile_.memory; }

  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const DiskCache& cache() const { return cache_; }
  /// Where convolutions want their activations: channels-last, or a texture in blocks of 4; in the
  /// precision's encoding.
  [[nodiscard]] Layout activation_layout() const;

  /// The winner of an earlier timing: the one among the run's choices, or else the one in the cache.
  [[nodiscard]] std::optional<std::string> recall_winner(std::string_view contest);
  void remember_winner(std::string_view contest, const std::string& winner);
  void share_choices(std::shared_ptr<Choices> choices) { choices_ = std::move(choices); }

  /// The same text gives the same program. It is cheap: nothing is built until a launch.
  [[nodiscard]] std::shared_ptr<Program> program(ProgramText text);
  /// Each kernel calls this as it starts to run. Until the next call, launches and copies touch only these
  /// tensors and the kernel's own constants, so they need not wait for work on others.
  virtual void start_kernel(const Arguments& /*arguments*/) {}
  void launch(Program& program, std::span<const BufferView> tensors, std::span<const std::int32_t> sizes,
              Index groups);
  /// Copies `source.bytes` bytes, in order with the launches. The two do not overlap, and are no textures.
  virtual void copy(const BufferView& source, const BufferView& target) = 0;

  /// Throws a backend error that holds the compiler's log.
  [[nodiscard]] virtual std::unique_ptr<Executable> build(const ProgramText& text) = 0;
  /// Null if the driver refuses the binary.
  [[nodiscard]] virtual std::unique_ptr<Executable> restore(const ProgramText& text,
                                                            const std::string& binary) = 0;
  /// Whether several threads may call `build` and `restore` at once. If so, the first launch builds every
  /// program that is waiting.
  [[nodiscard]] virtual bool builds_in_parallel() const { return false; }

 protected:
  /// A device calls this first in its destructor, while its driver can still free the programs.
  void release_programs();

 private:
  [[nodiscard]] std::string choice_key(std::string_view contest) const;

  Settings settings_;
  Profile profile_;
  Precision precision_;
  bool textures_;
  DiskCache cache_;
  std::shared_ptr<Choices> choices_ = std::make_shared<Choices>();
  std::unique_ptr<ProgramStore> programs_;
};

/// Throws a backend error for any other precision.
void require_fp32_or_fp16(std::string_view backend, Precision precision);

}  // namespace lamina::gpu
