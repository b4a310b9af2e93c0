#include "maps/strip_plan.hpp"

#include <numeric>

namespace lamina::cpu {
namespace {

using Content = Slot::Content;
using Access = Slot::Access;

/// An operand with a longer period than this is staged, which keeps rows in the cache.
constexpr Index longest_period = 4096;
/// So is one whose row would change more often than this.
constexpr Index shortest_span = 512;
/// A period is repeated to make whole cache lines, up to this length.
constexpr Index longest_aligned_period = 1024;

/// A result of this size will have left the caches before it is read, so it is not worth fetching its lines.
constexpr Index least_uncached_bytes = Index{12} << 20;

/// Describes the operands of one map as slots.
class SlotMaker {
 public:
  SlotMaker(const Node& map, const Node& outer, const Sweep& sweep)
      : node_(&map), map_(map.as<Map>()), outer_(&outer), sweep_(&sweep), axes_(map_->domain.size()) {
    std::iota(axes_.begin(), axes_.end(), 0);
    if (sweep.order == Layout::channels_last() && axes_.size() > 2) {
      std::rotate(axes_.begin() + 1, axes_.begin() + 2, axes_.end());
    }
  }

  [[nodiscard]] Slot leaf(const Instruction& instruction) const {
    Shape steps(axes_.size());
    switch (instruction.opcode) {
      case Opcode::input: {
        const Value& value = node_->inputs[instruction.argument];
        return value == sweep_->local_input ? local(false) : tensor(Content::input, value, outer_->inputs);
      }
      case Opcode::coordinate:
        steps[instruction.argument] = 1;
        return {.content = Content::position, .walk = walk(steps)};
      case Opcode::index:
        return {.content = Content::position,
                .dtype = DType::u32,
                .walk = walk(strides({.shape = map_->domain}))};
      default:
        return {.content = Content::constant, .constant = instruction.constant, .walk = walk(steps)};
    }
  }

  [[nodiscard]] Slot result(std::size_t output) const {
    const Value& value = node_->outputs[output];
    if (value == sweep_->local_output) return local(true);
    Slot slot = tensor(Content::output, value, outer_->outputs);
    slot.written = true;
    slot.reducer = map_->reducers[output];
    slot.size = value.size();
    if (slot.reducer != Reducer::none) slot.access = Access::staged;
    slot.bypasses_caches = slot.access == Access::direct && slot.dtype == DType::f32 &&
                           storage_bytes(value) >= least_uncached_bytes;
    if (slot.reducer == Reducer::argmax) {
      Shape reduced(axes_.size(), 1);
      for (const int axis : map_->axes) reduced[axis] = map_->domain[axis];
      slot.walk = walk(broadcast_strides(value), broadcast_strides({.shape = reduced}));
    }
    return slot;
  }

 private:
  static Slot local(bool written) {
    return {.content = Content::local, .access = Access::direct, .written = written};
  }

  [[nodiscard]] Slot tensor(Content content, const Value& value, const std::vector<Value>& arguments) const {
    Slot slot{.content = content,
              .argument = position_of(value, arguments),
              .dtype = stored_type(value),
              .walk = walk(broadcast_strides(value))};
    const bool in_order = slot.walk.loops().size() == 1 && value.size() == element_count(map_->domain);
    const bool is_loaded = slot.dtype == DType::f32 || slot.dtype == DType::u32 || slot.dtype == DType::bf16;
    if (in_order && is_loaded) slot.access = Access::direct;
    return slot;
  }

  [[nodiscard]] Shape broadcast_strides(const Value& value) const {
    Shape steps = strides(value);
    for (Index axis = 0; axis < value.rank(); ++axis) {
      if (value.shape[axis] == 1) steps[axis] = 0;
    }
    steps.insert(steps.begin(), axes_.size() - steps.size(), 0);
    return steps;
  }

  [[nodiscard]] Walk<2> walk(const Shape& steps, const Shape& index_steps = {}) const {
    std::vector<Walk<2>::Loop> loops;
    loops.reserve(axes_.size());
    for (const int axis : axes_) {
      loops.push_back({map_->domain[axis], {steps[axis], index_steps.empty() ? 0 : index_steps[axis]}});
    }
    return Walk<2>(loops);
  }

  const Node* node_;
  const Map* map_;
  const Node* outer_;
  const Sweep* sweep_;
  std::vector<int> axes_;  ///< In the order of the sweep.
};

/// Makes a slot periodic if some loop of its walk stands still, and it is worth keeping the loops inside as a
/// row.
void find_period(Slot& slot, Index granule) {
  if (slot.access != Access::staged) return;
  if (slot.written && slot.reducer != Reducer::sum && slot.reducer != Reducer::max) return;
  const auto loops = slot.walk.loops();
  Index span = 1;
  for (const auto& loop : loops) span *= loop.extent;
  for (const auto& loop : loops) {
    const Index period = span / std::max<Index>(loop.extent, 1);
    const bool lasts = &loop == loops.data();
    if (loop.strides[0] == 0 && period > 0 && period <= longest_period && granule % period == 0 &&
        (lasts || span >= shortest_span)) {
      slot.access = Access::periodic;
      slot.period = period;
      slot.span = lasts ? 0 : span;
      return;
    }
    span = period;
  }
}

bool is_direct_bf16(const Slot& slot) { return slot.access == Access::direct && slot.dtype == DType::bf16; }

Action delivery_to(const Slot& slot) {
  if (slot.access == Access::periodic) return slot.reducer == Reducer::sum ? Action::sum : Action::peak;
  if (slot.bypasses_caches) return Action::stream;
  return is_direct_bf16(slot) ? Action::store_bf16 : Action::store;
}

}  // namespace

StripPlan::StripPlan(const Node& map, const Node& outer, const Sweep& sweep, const Simd& simd)
    : run(strips_for(simd.set)), copier(simd), repeated_floats(repeated_vectors * simd.lanes) {
  const Program& program = map.as<Map>()->program;
  const SlotMaker maker(map, outer, sweep);
  for (const Instruction& instruction : program.instructions) {
    if (arity(instruction.opcode) == 0) slots.push_back(maker.leaf(instruction));
  }
  for (std::size_t output = 0; output < map.outputs.size(); ++output) slots.push_back(maker.result(output));
  find_periods(sweep.granule);

  StripOperands operands{.first_temporary = static_cast<int>(slots.size()),
                         .in_place = &map == &outer || (sweep.local_input && sweep.local_output)};
  int slot = 0;
  for (int value = 0; value < std::ssize(program.instructions); ++value) {
    if (arity(program.instructions[value].opcode) > 0) continue;
    operands.leaves[value] = {{slot, slots[slot].motion}, is_direct_bf16(slots[slot])};
    ++slot;
  }
  for (; slot < std::ssize(slots); ++slot)
    operands.results.push_back({{slot, slots[slot].motion}, delivery_to(slots[slot])});
  code = generate_code(program, operands);
}

/// Each period and span is the product of some of the sweep's last extents, so each divides all longer ones.
void StripPlan::find_periods(Index granule) {
  for (Slot& slot : slots) {
    find_period(slot, granule);
    unit = std::max(unit, slot.period);
  }
  for (Slot& slot : slots) {
    if (slot.span % unit != 0) slot.access = Access::staged;
    if (slot.access != Access::periodic) continue;
    slot.motion = repeated_floats % slot.period == 0 ? Motion::repeated : Motion::cyclic;
  }
  const Index aligned = std::lcm(unit, line_floats);
  if (repeated_floats % unit != 0) period = aligned <= longest_aligned_period ? aligned : unit;
}

}  // namespace lamina::cpu
