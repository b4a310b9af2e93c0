#include "runtime/binding.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace lamina {
namespace {

/// All ones is a NaN in every float type.
constexpr std::byte poison_byte{0xff};

}  // namespace

Binding::Binding(const Compilation& compilation, const MemoryPlan& memory, Storage& storage)
    : targets_(compilation.targets), memory_(&memory), storage_(&storage), kept_(targets_.size()) {
  const Graph& graph = compilation.graph;
  for (const NamedValue& state : graph.states) {
    states_.push_back(&storage.resident(state));
    (graph.latest(state.value) == state.value ? read_only_ : assigned_).push_back(states_.back());
  }
  for (int target = 0; target < std::ssize(targets_); ++target) {
    const Index bytes = memory.kept_bytes[target];
    if (bytes > 0) kept_[target] = targets_[target].device->allocate(bytes);
    fill_with_poison({.region = Region::kept, .target = target, .bytes = bytes});
  }
  for (const Constant& constant : graph.constants) (*this)[constant.value].upload(constant.contents.bytes);
}

bool Binding::follow_scratch() {
  if (generation_ == storage_->generation()) return false;
  scratch_.clear();
  for (int target = 0; target < std::ssize(targets_); ++target) {
    scratch_.push_back(storage_->scratch(target, memory_->scratch_bytes[target]));
  }
  generation_ = storage_->generation();
  return true;
}

DeviceSpan Binding::at(const Location& location) const {
  Buffer* buffer = nullptr;
  switch (location.region) {
    case Region::scratch:
      buffer = scratch_[location.target];
      break;
    case Region::kept:
      buffer = kept_[location.target].get();
      break;
    case Region::state:
      buffer = states_[location.state]->buffer.get();
      break;
  }
  return {targets_[location.target].device.get(), {buffer, location.offset, location.bytes}};
}

std::uint64_t Binding::read_only_version() const {
  std::uint64_t total = 0;
  for (const Storage::State* state : read_only_) total += state->version;
  return total;
}

void Binding::note_assignments() {
  for (Storage::State* state : assigned_) ++state->version;
}

void Binding::fill_with_poison(const Location& location) const {
  if (!memory_->guards.empty() && location.bytes > 0)
    at(location).upload(std::vector(location.bytes, poison_byte));
}

void Binding::poison() const {
  for (int target = 0; target < std::ssize(targets_); ++target) {
    fill_with_poison({.region = Region::scratch, .target = target, .bytes = memory_->scratch_bytes[target]});
  }
}

void Binding::check_guards() const {
  for (const Location& guard : memory_->guards) {
    std::vector<std::byte> bytes(guard.bytes);
    at(guard).download(bytes);
    if (std::ranges::count(bytes, poison_byte) != guard.bytes) {
      throw Error(Fault::mismatch, fmt::format("a kernel of {} wrote outside its outputs and workspace",
                                               targets_[guard.target].name));
    }
  }
}

}  // namespace lamina
