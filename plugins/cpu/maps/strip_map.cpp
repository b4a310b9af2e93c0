#include "maps/strip_map.hpp"

#include <bit>
#include <numeric>

namespace lamina::cpu {
namespace {

using Content = Slot::Content;
using Access = Slot::Access;

/// The size of a staged strip, several of which must fit into the first-level cache.
constexpr Index staged_floats = 4 * block_floats;
/// Sums move to double precision after this many terms, so that their error does not grow with the tensor.
constexpr Index single_precision_terms = 512;

/// How an element of this type travels through a strip.
DType strip_type(DType dtype) { return dtype == DType::u32 ? DType::u32 : DType::f32; }

}  // namespace

StripMap::StripMap(StripPlan plan, int workers)
    : plan_(std::move(plan)), tensors_(plan_.slots.size()), workers_(workers) {
  for (std::size_t slot = 0; slot < plan_.slots.size(); ++slot) classify(slot);
  for (std::size_t at = 0; at < plan_.code.steps.size(); ++at) {
    if (plan_.code.steps[at].action == Action::stream) uncached_steps_.push_back(at);
  }
  if (!rows_out_.empty()) {
    Index fewest_totals = plan_.period;
    for (const std::size_t slot : rows_out_) {
      if (plan_.slots[slot].motion == Motion::repeated)
        fewest_totals = std::min(fewest_totals, plan_.repeated_floats);
    }
    longest_strip_ = most_unsaved_ = single_precision_terms * fewest_totals;
  }
  if (!staged_in_.empty() || !staged_out_.empty()) longest_strip_ = staged_floats;
  for (Worker& worker : workers_) allocate(worker);
}

void StripMap::classify(std::size_t slot) {
  const Slot& about = plan_.slots[slot];
  if (about.reducer != Reducer::none) reduced_.push_back(slot);
  if (about.content == Content::local) {
    locals_.push_back(slot);
  } else if (about.access == Access::direct) {
    streams_.push_back({slot, byte_count(about.dtype, 1)});
  } else if (about.content == Content::constant) {
    return;
  } else if (about.access == Access::staged) {
    (about.written ? staged_out_ : staged_in_).push_back(slot);
  } else {
    (about.written ? rows_out_ : rows_in_).push_back(slot);
    span_ = std::gcd(span_, about.span);
  }
}

void StripMap::allocate(Worker& worker) const {
  WorkspaceLayout layout;
  std::vector<Index> offsets;
  for (const Slot& slot : plan_.slots) {
    const Index floats = slot.access == Access::staged ? staged_floats : plan_.row_floats(slot);
    offsets.push_back(slot.access == Access::direct ? 0 : layout.reserve(floats));
    worker.totals.emplace_back(slot.reducer, slot.reducer == Reducer::none ? 0 : slot.size);
  }
  for (int i = 0; i < plan_.code.temporaries; ++i) offsets.push_back(layout.reserve(block_floats));
  layout.reserve(0);

  worker.memory = hwy::AllocateAligned<float>(layout.floats());
  if (!worker.memory) throw std::bad_alloc();
  // Spare room, so that no two workers' lists share a cache line.
  worker.addresses.reserve(offsets.size() + line_floats);
  for (const Index offset : offsets)
    worker.addresses.push_back(reinterpret_cast<std::byte*>(&worker.memory[offset]));
  for (std::size_t slot = 0; slot < plan_.slots.size(); ++slot) {
    if (plan_.slots[slot].content == Content::constant)
      std::fill_n(worker.buffer(slot), plan_.repeated_floats, plan_.slots[slot].constant);
  }
}

void StripMap::begin(const Arguments& arguments) {
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    const Slot& slot = plan_.slots[i];
    if (slot.content != Content::input && slot.content != Content::output) continue;
    std::byte* tensor = (slot.written ? arguments.outputs : arguments.inputs)[slot.argument].data();
    // Writing what is there already would take the line out of the other threads' caches.
    if (tensors_[i] != tensor) tensors_[i] = tensor;
  }
  if (!rows_in_.empty() || !reduced_.empty()) ++run_;
  for (const std::size_t at : uncached_steps_) {
    StripStep& step = plan_.code.steps[at];
    // An output that lies on top of an input finds its lines in the cache.
    step.action = std::ranges::count(tensors_, tensors_[step.x.slot]) > 1 ? Action::store : Action::stream;
  }
}

void StripMap::sweep(Index worker, Range elements, float* local) {
  Worker& state = workers_[worker];
  for (Index start = elements.begin; start < elements.end;) {
    const Index span_start = span_ == 0 ? 0 : start - start % span_;
    if (state.run != run_) get_ready(state, span_start);
    if (state.span_start != span_start) enter_span(state, span_start);
    const Range part{start, span_ == 0 ? elements.end : std::min(span_start + span_, elements.end)};
    sweep_span(state, part, local == nullptr ? nullptr : local + (start - elements.begin));
    start = part.end;
  }
}

void StripMap::end() {
  if (reduced_.empty()) return;
  if (workers_[0].run != run_) get_ready(workers_[0], 0);
  for (Worker& worker : workers_) {
    if (worker.run != run_) continue;
    for (const std::size_t slot : rows_out_) save_row(worker, slot);
    if (&worker == workers_.data()) continue;
    for (const std::size_t slot : reduced_) workers_[0].totals[slot].take(worker.totals[slot]);
  }
  for (const std::size_t slot : reduced_)
    workers_[0].totals[slot].write(plan_.slots[slot].dtype, tensors_[slot]);
}

void StripMap::anticipate(Range elements, Prefetch& prefetch) const {
  for (const auto& [slot, element_bytes] : streams_) {
    if (plan_.slots[slot].bypasses_caches) continue;
    prefetch.add(reinterpret_cast<const float*>(tensors_[slot] + elements.begin * element_bytes),
                 elements.size() * element_bytes / bytes_of(1));
  }
}

void StripMap::get_ready(Worker& worker, Index span_start) const {
  worker.run = run_;
  worker.span_start = span_start;
  worker.unsaved = 0;
  for (const std::size_t slot : rows_in_) fill_row(worker, slot);
  for (const std::size_t slot : reduced_) worker.totals[slot].clear();
  for (const std::size_t slot : rows_out_)
    worker.totals[slot].clear_row(
        {worker.buffer(slot), worker.buffer(slot) + plan_.row_floats(plan_.slots[slot])});
}

void StripMap::enter_span(Worker& worker, Index span_start) const {
  for (const std::size_t slot : rows_out_) {
    if (plan_.slots[slot].span != 0) save_row(worker, slot);
  }
  worker.span_start = span_start;
  for (const std::size_t slot : rows_in_) {
    if (plan_.slots[slot].span != 0) fill_row(worker, slot);
  }
}

void StripMap::sweep_span(Worker& worker, Range elements, float* local) const {
  for (Index done = 0; done < elements.size(); done += longest_strip_) {
    const Range strip{elements.begin + done, std::min(elements.begin + done + longest_strip_, elements.end)};
    for (const auto& [slot, element_bytes] : streams_)
      worker.addresses[slot] = tensors_[slot] + strip.begin * element_bytes;
    for (const std::size_t slot : locals_)
      worker.addresses[slot] = reinterpret_cast<std::byte*>(local + done);
    for (const std::size_t slot : staged_in_) gather(slot, strip, worker.buffer(slot));
    plan_.run({plan_.code.steps, worker.addresses.data(), strip.size(), plan_.period,
               done == 0 ? 0 : done % plan_.period});
    for (const std::size_t slot : staged_out_) scatter(worker, slot, strip);
    // However short a strip is, it gives the first totals a term each.
    worker.unsaved += std::max(strip.size(), most_unsaved_ / single_precision_terms);
    if (worker.unsaved < most_unsaved_) continue;
    for (const std::size_t slot : rows_out_) save_row(worker, slot);
    worker.unsaved = 0;
  }
}

void StripMap::fill_row(Worker& worker, std::size_t slot) const {
  const Slot& source = plan_.slots[slot];
  float* row = worker.buffer(slot);
  gather(slot, {worker.span_start, worker.span_start + source.period}, row);
  const Index floats = plan_.row_floats(source);
  for (Index filled = source.period; filled < floats; filled *= 2)
    std::copy_n(row, std::min(filled, floats - filled), row + filled);
}

/// Moves a row of running results into the totals, and starts it again.
void StripMap::save_row(Worker& worker, std::size_t slot) const {
  const Slot& target = plan_.slots[slot];
  const std::span row(worker.buffer(slot), plan_.row_floats(target));
  worker.totals[slot].fold_row(row, target.period);
  scatter(worker, slot, {worker.span_start, worker.span_start + target.period});
  worker.totals[slot].clear_row(row);
}

void StripMap::gather(std::size_t slot, Range elements, float* buffer) const {
  const Slot& source = plan_.slots[slot];
  const Index step = source.walk.steps()[0];
  if (source.content == Content::input) {
    source.walk.for_each_plane(elements, [&](const auto& offsets, Index done, Index length, Index runs) {
      plan_.copier({source.dtype, tensors_[slot], offsets[0], step, source.walk.pitches()[0]},
                   {strip_type(source.dtype), reinterpret_cast<std::byte*>(buffer), done, 1, length}, length,
                   runs);
    });
    return;
  }
  source.walk.for_each_run(elements, [&](const auto& offsets, Index done, Index length) {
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
  const float* buffer = worker.buffer(slot);
  if (target.reducer != Reducer::none) {
    worker.totals[slot].take(target.walk, elements, buffer);
    return;
  }
  target.walk.for_each_plane(elements, [&](const auto& offsets, Index done, Index length, Index runs) {
    plan_.copier({strip_type(target.dtype), reinterpret_cast<const std::byte*>(buffer), done, 1, length},
                 {target.dtype, tensors_[slot], offsets[0], target.walk.steps()[0], target.walk.pitches()[0]},
                 length, runs);
  });
}

}  // namespace lamina::cpu
