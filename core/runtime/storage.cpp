#include "runtime/storage.hpp"

#include <fmt/core.h>

#include <lamina/threads.hpp>

namespace lamina {

namespace {

template <class Tensor>
void require_form(const std::string& name, const Tensor& tensor, Index bytes, DType dtype,
                  const Shape& shape) {
  if (tensor.dtype != dtype || tensor.shape != shape || bytes != byte_count(dtype, element_count(shape))) {
    throw Error(Fault::usage,
                fmt::format("\"{}\" must be {} {}, but is {} {}", name, dtype_name(dtype), shape_text(shape),
                            dtype_name(tensor.dtype), shape_text(tensor.shape)));
  }
}

/// Another device that uses the host's memory may still have more to do in an upload.
void upload(const LazyTensor& contents, Device& device, const BufferView& target) {
  if (dynamic_cast<ThreadedDevice*>(&device) != nullptr) {
    contents.fill({target.data(), static_cast<std::size_t>(target.bytes)});
  } else {
    device.upload(contents.get().bytes, target);
  }
}

}  // namespace

void require_form(const std::string& name, const HostTensor& tensor, DType dtype, const Shape& shape) {
  require_form(name, tensor, std::ssize(tensor.bytes), dtype, shape);
}

Storage::Storage(std::span<const Target> targets) : targets_(targets), owned_bytes_(targets.size()) {
  for (const Target& target : targets) scratch_.emplace_back(*target.device);
}

void Storage::require_present(const std::string& name) const {
  if (!contains(name)) throw Error(Fault::usage, fmt::format("the tensor \"{}\" has not been set", name));
}

void Storage::write(const std::string& name, HostTensor contents) {
  State& state = states_[name];
  if (state.buffer) {
    require_form(name, contents, state.first.dtype, state.first.shape);
    state.device->upload(contents.bytes, state.view());
  } else {
    state.first = LazyTensor::holding(std::move(contents));
  }
  ++state.version;
}

void Storage::write(const std::string& name, LazyTensor contents) {
  State& state = states_[name];
  if (state.buffer) {
    write(name, contents.get());
  } else {
    state.first = std::move(contents);
    ++state.version;
  }
}

LazyTensor Storage::read(const std::string& name) const {
  require_present(name);
  const State& state = states_.at(name);
  return {state.first.dtype, state.first.shape, [&state](std::span<std::byte> target) {
            state.buffer ? state.device->download(state.view(), target) : state.first.fill(target);
          }};
}

Storage::State& Storage::resident(const NamedValue& declared) {
  require_present(declared.name);
  State& state = states_.at(declared.name);
  const Index bytes = state.first.bytes();
  require_form(declared.name, state.first, bytes, declared.value.dtype, declared.value.shape);
  if (state.buffer) return state;

  const int home = homes_.at(declared.name);
  state.device = targets_[home].device.get();
  std::unique_ptr<Buffer> buffer = state.device->allocate(bytes);
  // Some drivers find that they have no room only now.
  upload(state.first, *state.device, {buffer.get(), 0, bytes});
  state.buffer = std::move(buffer);
  state.first.fill = nullptr;
  count_owned(home, bytes);
  return state;
}

void Storage::release_scratch() {
  for (Scratch& scratch : scratch_) scratch.release();
}

std::uint64_t Storage::generation() const {
  std::uint64_t total = 0;
  for (const Scratch& scratch : scratch_) total += scratch.generation();
  return total;
}

void Storage::require_room() const {
  for (std::size_t target = 0; target < targets_.size(); ++target) {
    const Device* device = targets_[target].device.get();
    const Index held = scratch_[target].bytes() + owned_bytes_[target];
    if (held > device->memory_limits().total_bytes) {
      throw OutOfMemory(
          fmt::format("with the other plans in use, {} bytes on {}", held, targets_[target].name));
    }
  }
}

}  // namespace lamina
