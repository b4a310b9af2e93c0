#include <algorithm>

#include <lamina/threads.hpp>

#include "compile/groups.hpp"
#include "compile/passes.hpp"
#include "graph/formulas.hpp"

namespace lamina {
namespace {

/// A smaller tensor saves little, and may come from a cache, beside which the arithmetic would show.
constexpr Index least_bytes = Index{12} << 20;
/// Of the instructions that are repeated, and of the tensors that a reader loads beyond those it did.
constexpr Index most_instructions = 14;
constexpr Index most_extra_streams = 3;

bool is_short_and_piecewise(const Program& program) {
  Index work = 0;
  for (const Instruction& instruction : program.instructions) {
    const Opcode opcode = instruction.opcode;
    if (opcode == Opcode::input || opcode == Opcode::constant) continue;
    if (opcode != Opcode::add && opcode != Opcode::multiply && opcode != Opcode::min &&
        opcode != Opcode::max && opcode != Opcode::less && opcode != Opcode::select) {
      return false;
    }
    ++work;
  }
  return work <= most_instructions;
}

Index streams(const Node& node, Index size) { return std::ranges::count(node.inputs, size, &Value::size); }

class Recomputer {
 public:
  explicit Recomputer(Compilation& compilation) : compilation_(&compilation) {
    for (Index at = 0; at < std::ssize(compilation.steps); ++at) link(at);
    for (const Value* result : results_of(compilation.graph)) results_.insert(result->id);
    const auto is_gradient = [](const Step& step) { return find_part<ConvWeightGrad>(step.node) != nullptr; };
    backward_ = std::ranges::find_if(compilation.steps, is_gradient) - compilation.steps.begin();
  }

  void run() {
    for (Index at = 0; at < backward_; ++at) {
      const Step& step = compilation_->steps[at];
      const bool on_host =
          dynamic_cast<const ThreadedDevice*>(compilation_->targets[step.target].device.get()) != nullptr;
      if (!on_host || !step.kernel) continue;
      for (const Node& part : group_of(step.node)) {
        if (part.as<Map>() != nullptr) recompute(part, step.target);
      }
    }
  }

 private:
  void link(Index at) {
    for (const Value& input : compilation_->steps[at].node.inputs) readers_[input.id].insert(at);
  }

  /// Whether a tensor is small, or kept until that step anyway.
  [[nodiscard]] bool costs_nothing(const Value& input, Index size, Index until) {
    const std::set<Index>& readers = readers_[input.id];
    return !readers.empty() && (input.size() * 16 < size || *readers.rbegin() >= until);
  }

  void recompute(const Node& map, int target) {
    const Value& value = map.outputs[0];
    if (map.outputs.size() != 1 || map.as<Map>()->reduces() || value.dtype != DType::f32 ||
        storage_bytes(value) < least_bytes || results_.contains(value.id)) {
      return;
    }
    const std::vector<Index> late(readers_[value.id].lower_bound(backward_), readers_[value.id].end());
    if (late.empty()) return;
    Node again = map;
    set_formulas(again, formulas_of(map, dropped_));
    again.outputs = {compilation_->graph.new_value(value.shape)};
    const auto is_free = [&](const Value& input) { return costs_nothing(input, value.size(), late.back()); };
    if (!is_short_and_piecewise(again.as<Map>()->program) || !std::ranges::all_of(again.inputs, is_free))
      return;

    std::map<Index, Step> proposals;
    for (const Index reader : late) {
      std::optional<Step> proposal = propose(compilation_->steps[reader], value, again);
      if (!proposal || proposal->target != target) return;
      proposals.emplace(reader, std::move(*proposal));
    }
    for (auto& [reader, proposal] : proposals) {
      readers_[value.id].erase(reader);
      compilation_->steps[reader] = std::move(proposal);
      link(reader);
    }
    dropped_.emplace(value.id, formulas_of(again)[0]);
  }

  /// The reader with `again` worked out in the place of `value`, if its backend takes that.
  [[nodiscard]] std::optional<Step> propose(const Step& reader, const Value& value, const Node& again) const {
    if (!reader.kernel) return {};
    Node renamed = reader.node;
    replace_value(renamed, value.id, again.outputs[0]);
    std::optional<Group> group = with_prologue(group_of(renamed), again);
    if (!group) return {};
    Node node =
        assemble(std::move(*group), [&](const Value& output) { return contains(renamed.outputs, output); });
    if (streams(node, value.size()) > streams(reader.node, value.size()) + most_extra_streams) return {};
    Step proposal = compilation_->offer(std::move(node), reader.target);
    if (!proposal.kernel || proposal.priority < reader.priority) return {};
    proposal.declined = reader.declined;
    return proposal;
  }

  Compilation* compilation_;
  std::map<int, std::set<Index>> readers_;  ///< By value id.
  std::set<int> results_;
  Index backward_ = 0;     ///< The first step that is known to belong to the backward pass.
  Substitutions dropped_;  ///< The formulas of the values that no longer last until then.
};

}  // namespace

void recompute(Compilation& compilation) { Recomputer(compilation).run(); }

}  // namespace lamina
