#pragma once

#include "compile/compilation.hpp"

namespace lamina {

/// The memory that an engine's plans share.
class Storage {
 public:
  /// A state lies on the host until a plan first runs with it, and from then on on its device.
  struct State {
    HostTensor host;  ///< Once it is on a device, only the type and shape remain here.
    Device* device = nullptr;
    std::unique_ptr<Buffer> buffer;
    std::uint64_t version = 0;  ///< Counts its changes.

    [[nodiscard]] BufferView view() const { return {buffer.get(), 0, byte_count(host.dtype, host.size())}; }
  };

  explicit Storage(std::span<const Target> targets) : targets_(targets), arenas_(targets.size()) {}

  void write(const std::string& name, HostTensor contents);
  [[nodiscard]] HostTensor read(const std::string& name) const;
  [[nodiscard]] bool contains(const std::string& name) const { return states_.contains(name); }

  [[nodiscard]] StateHomes& homes() { return homes_; }
  /// The state that a graph has declared, on its home device. It stays at that address.
  State& resident(const NamedValue& declared);

  /// A target's scratch memory, grown to at least this size. Growing moves it, and starts a generation.
  Buffer* scratch(int target, Index bytes);
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  struct Arena {
    std::unique_ptr<Buffer> buffer;
    Index bytes = 0;
  };

  void require_present(const std::string& name) const;

  std::span<const Target> targets_;
  std::vector<Arena> arenas_;
  std::map<std::string, State> states_;
  StateHomes homes_;
  std::uint64_t generation_ = 0;
};

/// Throws a usage error unless `tensor` has the type and shape that `name` needs.
void require_form(const std::string& name, const HostTensor& tensor, DType dtype, const Shape& shape);

}  // namespace lamina
