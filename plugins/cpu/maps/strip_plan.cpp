#include "maps/strip_plan.hpp"

#include <numeric>

#include "maps/strip_code.hpp"

namespace lamina::cpu {
namespace {

using Content = Slot::Content;
using Access = Slot::Access;

/// An operand that needs wider rows than this to repeat in is staged, which keeps strips in the cache.
constexpr Index widest_strip = 4096;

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
              .dtype = value.dtype,
              .walk = walk(broadcast_strides(value))};
    const bool in_order = slot.walk.loops().size() == 1 && value.size() == element_count(map_->domain);
    if (in_order && (value.dtype == DType::f32 || value.dtype == DType::u32)) slot.access = Access::direct;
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

/// After how many turns a slot repeats, if it does and could be kept as one row.
std::optional<Index> period_of(const Slot& slot) {
  const auto loops = slot.walk.loops();
  if (slot.access != Access::staged || (slot.written && slot.reducer != Reducer::sum)) return {};
  if (loops[0].strides[0] != 0) return {};
  Index period = 1;
  for (const auto& loop : loops.subspan(1)) period *= loop.extent;
  return period;
}

StripOperand operand_for(const std::vector<Slot>& slots, int slot) {
  return {slot, slots[slot].access == Access::periodic};
}

}  // namespace

StripPlan::StripPlan(const Node& map, const Node& outer, const Sweep& sweep, const Simd& simd) {
  const Program& program = map.as<Map>()->program;
  const SlotMaker maker(map, outer, sweep);
  for (const Instruction& instruction : program.instructions) {
    if (arity(instruction.opcode) == 0) slots.push_back(maker.leaf(instruction));
  }
  for (std::size_t output = 0; output < map.outputs.size(); ++output) slots.push_back(maker.result(output));

  for (Slot& slot : slots) {
    const std::optional<Index> period = period_of(slot);
    if (!period || std::lcm(width, *period) > widest_strip || sweep.granule % *period != 0) continue;
    slot.access = Access::periodic;
    width = std::lcm(width, *period);
  }

  const Index wide = std::lcm(width, wide_strip_vectors * simd.lanes);
  if (sweep.granule == 0 && wide <= widest_strip) width = wide;

  StripOperands operands{.first_temporary = static_cast<int>(slots.size()), .in_place = &map == &outer};
  int slot = 0;
  for (const Instruction& instruction : program.instructions) {
    operands.leaves.emplace_back();
    if (arity(instruction.opcode) == 0) operands.leaves.back() = operand_for(slots, slot++);
  }
  for (; slot < std::ssize(slots); ++slot) {
    operands.results.push_back({operand_for(slots, slot), slots[slot].access == Access::periodic});
  }
  loops = cut_into_loops(generate_steps(program, operands), operands.first_temporary, chains_for(simd.set));
}

}  // namespace lamina::cpu
