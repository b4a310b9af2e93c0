#pragma once

#include "graph/lazy_tensor.hpp"
#include "runtime/scratch.hpp"

namespace lamina {

/// The memory that an engine's plans share.
class Storage {
 public:
  /// A state is made when a plan first runs with it, and from then on lies on its device.
  struct State {
    LazyTensor first;  ///< Once it is on a device, only the type and shape remain here.
    Device* device = nullptr;
    std::unique_ptr<Buffer> buffer;
    std::uint64_t version = 0;  ///< Counts its changes.

    [[nodiscard]] BufferView view() const { return {buffer.get(), 0, first.bytes()}; }
  };

  explicit Storage(std::span<const Target> targets);

  void write(const std::string& name, HostTensor contents);
  void write(const std::string& name, LazyTensor contents);
  /// It gives the state as that is when it is asked.
  [[nodiscard]] LazyTensor read(const std::string& name) const;
  [[nodiscard]] bool contains(const std::string& name) const { return states_.contains(name); }

  [[nodiscard]] StateHomes& homes() { return homes_; }
  /// The state that a graph has declared, on its home device. It stays at that address.
  State& resident(const NamedValue& declared);

  [[nodiscard]] Scratch& scratch(int target) { return scratch_[target]; }
  /// No work may be under way.
  void release_scratch();
  /// Changes whenever any scratch memory has moved.
  [[nodiscard]] std::uint64_t generation() const;

  /// Counts buffers that are a state's or one plan's own; a negative size takes them off again.
  void count_owned(int target, Index bytes) { owned_bytes_[target] += bytes; }
  /// Throws `OutOfMemory` if the plans together hold more than a device has. Some drivers would grant that,
  /// and fail only when it is used.
  void require_room() const;

 private:
  void require_present(const std::string& name) const;

  std::span<const Target> targets_;
  std::vector<Scratch> scratch_;
  std::vector<Index> owned_bytes_;
  std::map<std::string, State> states_;
  StateHomes homes_;
};

/// Throws a usage error unless `tensor` has the type and shape that `name` needs.
void require_form(const std::string& name, const HostTensor& tensor, DType dtype, const Shape& shape);

}  // namespace lamina
