#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>

#include <lamina/tensor.hpp>

namespace lamina {

enum class Precision : std::uint8_t { fp32, tf32, bf16, fp16, fixed };

/// Storage on a device. Only that device and its kernels know what is inside.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  /// Its address, if the host can use it directly.
  [[nodiscard]] virtual std::byte* host_address() { return nullptr; }
};

/// The part of a buffer that holds one tensor.
struct BufferView {
  Buffer* buffer = nullptr;
  Index offset = 0;
  Index bytes = 0;

  /// For devices whose buffers have a host address.
  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(buffer->host_address() + offset);
  }
};

struct MemoryLimits {
  Index total_bytes = std::numeric_limits<Index>::max();   ///< All that a program may allocate.
  Index buffer_bytes = std::numeric_limits<Index>::max();  ///< The core splits a larger arena.
};

/// Work for a device: launches of its kernels, and nothing else.
using Launches = std::function<void()>;

/// A place where kernels run. It runs what it is given in order, but need not wait for it.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// For people, as in "AVX2, 2 threads".
  [[nodiscard]] virtual std::string description() const = 0;

  /// Whether it is a GPU interface that runs on the processor, so that its times say nothing of a GPU.
  [[nodiscard]] virtual bool is_software_renderer() const { return false; }

  /// What it was opened with. `lamina check` takes its tolerance from this.
  [[nodiscard]] virtual Precision precision() const { return Precision::fp32; }
  [[nodiscard]] virtual MemoryLimits memory_limits() const { return {}; }

  /// Throws `OutOfMemory` if there is no room.
  [[nodiscard]] virtual std::unique_ptr<Buffer> allocate(Index bytes) = 0;
  /// Storage for tensors whose layout is a texture. Those of one stored type take turns in it, each from its
  /// start. Only kernels read and write it: the core never uploads to it or downloads from it.
  [[nodiscard]] virtual std::unique_ptr<Buffer> allocate_texture(DType stored, Index bytes);
  /// Every view that the core makes starts at a multiple of this many bytes.
  [[nodiscard]] virtual Index alignment() const { return 64; }

  /// Both return once the host's bytes are theirs again.
  virtual void upload(std::span<const std::byte> source, const BufferView& target) = 0;
  virtual void download(const BufferView& source, std::span<std::byte> target) = 0;

  /// Says that the next run will upload these bytes unchanged, so a device may start to copy them while it
  /// works. `finish` returns only once it has stopped reading them. Until a second `finish`, an upload from
  /// the same place may take that copy, so a caller that gives the run up must call `finish` again.
  virtual void prefetch(std::span<const std::byte> /*source*/) {}

  /// The fence: returns when everything launched so far has finished.
  virtual void finish() {}
  /// Runs the launches to their end, and returns the seconds that the device spent on them.
  virtual double time(const Launches& launches);
  /// Returns something that has the effect of `launches` each time that it is called. The core calls it
  /// only while the buffers that they use stay in place.
  [[nodiscard]] virtual Launches record(Launches launches) { return launches; }
};

/// A device whose storage is the host's memory.
class HostDevice : public Device {
 public:
  [[nodiscard]] std::unique_ptr<Buffer> allocate(Index bytes) override;
  void upload(std::span<const std::byte> source, const BufferView& target) override;
  void download(const BufferView& source, std::span<std::byte> target) override;
};

/// What devices decide for themselves and what changes the bits of their results, such as a thread count or
/// the winner of a timing, each under a key of the device's own. A checkpoint keeps them.
using Choices = std::map<std::string, std::string>;

struct DeviceOptions {
  int index = 0;    ///< The N of `--backend NAME:N`; the core has checked it against `list`.
  int threads = 0;  ///< 0 leaves the choice to the device.
  Precision precision = Precision::fp32;
  bool training = false;  ///< If not, the device may choose storage that suits inference alone.
  /// Never null. A device abides by the choices that it finds here, and adds those that it makes.
  std::shared_ptr<Choices> choices = std::make_shared<Choices>();
};

/// A backend, as a plugin registers it. Neither function is called until a user asks for it; each
/// throws a backend error that says why, if it cannot serve.
struct Backend {
  /// `auto` takes the highest that opens. One below zero is used only by name.
  int priority = 0;
  /// A line on each device, in the order of their indices.
  std::function<std::vector<std::string>()> list;
  std::function<std::unique_ptr<Device>(const DeviceOptions&)> open;
};

}  // namespace lamina
