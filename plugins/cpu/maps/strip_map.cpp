#include "maps/strip_map.hpp"

#include <bit>

namespace lamina::cpu {
namespace {

using Content = Slot::Content;
using Access = Slot::Access;

/// The size of a strip, several of which must fit into the first-level cache.
constexpr Index strip_floats = 1024;
/// Wide strips still have this many rows, over which to spread the loading of rowwise operands.
constexpr Index fewest_rows = 8;
/// Sums move to double precision after this many rows, so that their error does not grow with the tensor.
constexpr Index single_precision_rows = 256;

/// How an element of this type travels through a strip.
DType strip_type(DType dtype) { return dtype == DType::u32 ? DType::u32 : DType::f32; }

bool is_summed_row(const Slot& slot) { return slot.written && slot.access == Access::periodic; }

}  // namespace

StripMap::StripMap(StripPlan plan, int workers)
    : plan_(std::move(plan)),
      rows_at_once_(std::max(strip_floats / plan_.width, fewest_rows)),
      tensors_(plan_.slots.size()),
      workers_(workers) {
  WorkspaceLayout layout;
  std::vector<Index> offsets;
  offsets.reserve(plan_.slots.size() + plan_.loops.temporaries);
  for (const Slot& slot : plan_.slots) {
    offsets.push_back(layout.reserve(slot.access == Access::staged ? rows_at_once_ * width() : width()));
  }
  for (int i = 0; i < plan_.loops.temporaries; ++i)
    offsets.push_back(layout.reserve(rows_at_once_ * width()));

  for (Worker& worker : workers_) {
    worker.memory = hwy::AllocateAligned<float>(layout.floats());
    if (!worker.memory) throw std::bad_alloc();
    std::fill_n(worker.memory.get(), layout.floats(), 0.F);
    for (const Index offset : offsets) worker.buffers.push_back(worker.memory.get() + offset);
    worker.addresses = worker.buffers;
    // Spare room, so that no two workers' lists share a cache line.
    worker.addresses.reserve(offsets.size() + line_floats);
    for (const Slot& slot : plan_.slots)
      worker.totals.emplace_back(slot.reducer, slot.reducer == Reducer::none ? 0 : slot.size);
  }
}

void StripMap::begin(const Arguments& arguments) {
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    const Slot& slot = plan_.slots[i];
    if (slot.content == Content::input) tensors_[i] = arguments.inputs[slot.argument].data();
    if (slot.content == Content::output) tensors_[i] = arguments.outputs[slot.argument].data();
    for (Worker& worker : workers_) {
      worker.totals[i].clear();
      if (slot.access == Access::periodic && !slot.written) gather(i, {0, width()}, worker.buffers[i]);
    }
  }
}

void StripMap::sweep(Index worker, Range elements, float* local) {
  Worker& state = workers_[worker];
  for (Index start = elements.begin; start < elements.end;) {
    const Index rows = std::min((elements.end - start) / width(), rows_at_once_);
    const Range strip{start, rows > 0 ? start + rows * width() : elements.end};
    float* part = local == nullptr ? nullptr : local + (start - elements.begin);
    if (rows > 0) {
      run_strip(state, strip, part);
    } else {
      run_last_row(state, strip, part);
    }
    start = strip.end;
  }
}

void StripMap::end() {
  for (Worker& worker : workers_) save_sums(worker, width());
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    if (plan_.slots[i].reducer == Reducer::none) continue;
    Totals& totals = workers_[0].totals[i];
    for (const Worker& worker : std::span(workers_).subspan(1)) totals.take(worker.totals[i]);
    totals.write(plan_.slots[i].dtype, tensors_[i]);
  }
}

void StripMap::anticipate(Range elements, Prefetch& prefetch) const {
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    if (plan_.slots[i].access == Access::direct && plan_.slots[i].content != Content::local) {
      prefetch.add(reinterpret_cast<const float*>(tensors_[i]) + elements.begin, elements.size());
    }
  }
}

void StripMap::gather(std::size_t slot, Range elements, float* buffer) const {
  const Slot& source = plan_.slots[slot];
  if (source.content == Content::constant) {
    std::fill_n(buffer, elements.size(), source.constant);
    return;
  }
  const Index step = source.walk.steps()[0];
  source.walk.for_each_run(elements, [&](const auto& offsets, Index done, Index length) {
    if (source.content == Content::input) {
      copy_run({source.dtype, tensors_[slot], offsets[0], step},
               {strip_type(source.dtype), reinterpret_cast<std::byte*>(buffer), done}, length);
      return;
    }
    for (Index i = 0; i < length; ++i) {
      const Index position = offsets[0] + i * step;
      buffer[done + i] = source.dtype == DType::u32
                             ? std::bit_cast<float>(static_cast<std::uint32_t>(position))
                             : static_cast<float>(position);
    }
  });
}

void StripMap::scatter(Worker& worker, std::size_t slot, Range elements) const {
  const Slot& target = plan_.slots[slot];
  const float* buffer = worker.buffers[slot];
  if (target.reducer != Reducer::none) {
    worker.totals[slot].take(target.walk, elements, buffer);
    return;
  }
  target.walk.for_each_run(elements, [&](const auto& offsets, Index done, Index length) {
    copy_run({strip_type(target.dtype), reinterpret_cast<const std::byte*>(buffer), done},
             {target.dtype, tensors_[slot], offsets[0], target.walk.steps()[0]}, length);
  });
}

void StripMap::run_strip(Worker& worker, Range elements, float* local) const {
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    if (plan_.slots[i].access != Access::direct) continue;
    worker.addresses[i] = plan_.slots[i].content == Content::local
                              ? local
                              : reinterpret_cast<float*>(tensors_[i]) + elements.begin;
  }
  const Index rows = elements.size() / width();
  execute(worker, elements, rows);
  worker.unsaved_rows += rows;
  if (worker.unsaved_rows >= single_precision_rows) save_sums(worker, width());
}

/// The loops take only whole rows, so a part of one passes through buffers.
void StripMap::run_last_row(Worker& worker, Range elements, float* local) const {
  const auto address = [&](std::size_t slot) {
    return plan_.slots[slot].content == Content::local
               ? local
               : reinterpret_cast<float*>(tensors_[slot]) + elements.begin;
  };
  save_sums(worker, width());
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    if (plan_.slots[i].access != Access::direct) continue;
    worker.addresses[i] = worker.buffers[i];
    if (!plan_.slots[i].written) std::copy_n(address(i), elements.size(), worker.buffers[i]);
  }
  execute(worker, elements, 1);
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    const Slot& slot = plan_.slots[i];
    if (slot.access == Access::direct && slot.written)
      std::copy_n(worker.buffers[i], elements.size(), address(i));
  }
  save_sums(worker, elements.size());
}

void StripMap::execute(Worker& worker, Range elements, Index rows) const {
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    if (plan_.slots[i].access == Access::staged && !plan_.slots[i].written)
      gather(i, elements, worker.buffers[i]);
  }
  const Strip strip{worker.addresses.data(), rows, width()};
  for (const StripLoop& loop : plan_.loops.loops) loop.run(loop.steps.data(), strip);
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    if (plan_.slots[i].access == Access::staged && plan_.slots[i].written) scatter(worker, i, elements);
  }
}

/// Moves the first `columns` of each row of running sums into the totals, and discards the others.
void StripMap::save_sums(Worker& worker, Index columns) const {
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    if (!is_summed_row(plan_.slots[i])) continue;
    scatter(worker, i, {0, columns});
    std::fill_n(worker.buffers[i], width(), 0.F);
  }
  worker.unsaved_rows = 0;
}

}  // namespace lamina::cpu
