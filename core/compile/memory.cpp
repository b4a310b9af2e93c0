#include "compile/memory.hpp"

#include <algorithm>

#include "compile/pack_blocks.hpp"
#include "compile/views.hpp"

namespace lamina {
namespace {

class Planner {
 public:
  explicit Planner(Compilation& compilation)
      : compilation_(&compilation), blocks_(compilation.graph.value_count) {
    measure_lifetimes();
    bind_states();
  }

  void share_reshapes() {
    for (const Step& step : compilation_->steps) {
      if (step.node.as<Reshape>() != nullptr) put_inside(step.node.outputs[0].id, step.node.inputs[0].id, 0);
    }
  }

  void share_copies() {
    for (Step& step : compilation_->steps) {
      if (step.node.as<Copy>() == nullptr || !step.packed.empty() || step.drawn) continue;
      if (share_slice(step) || share_concat(step)) step.kernel.reset();
    }
  }

  /// A map that writes over an input which dies with it saves fetching fresh memory into the cache.
  void share_map_outputs() {
    for (Index at = 0; at < std::ssize(compilation_->steps); ++at) {
      const Step& step = compilation_->steps[at];
      if (step.hoisted || !step.packed.empty() || step.drawn) continue;
      for (const Value& output : step.node.outputs) {
        for (const Value& input : step.node.inputs) {
          if (is_free(output.id) && dies_into(at, input, output)) put_inside(output.id, input.id, 0);
        }
      }
    }
  }

  MemoryPlan finish(bool guard) {
    keep_hoisted_results();
    MemoryPlan plan{.allocations = pack_blocks(blocks_, compilation_->targets, guard)};
    for (int id = 0; id < std::ssize(blocks_); ++id) {
      Location location = blocks_[root(id)].location;
      location.bytes = blocks_[id].location.bytes;
      for (int part = id; blocks_[part].parent >= 0; part = blocks_[part].parent) {
        location.offset += blocks_[part].location.offset;
      }
      plan.locations.push_back(location);
    }
    return plan;
  }

 private:
  void measure_lifetimes() {
    const std::vector<int> homes = compilation_->value_homes();
    const auto touch = [&](const Value& value, Index at) {
      Block& block = blocks_[value.id];
      block.location.target = homes[value.id];
      block.location.bytes = compilation_->in_textures.contains(value.id) ? 0 : storage_bytes(value);
      if (value.layout.texture) block.texture = stored_type(value);
      block.first = std::min(block.first, at);
      block.last = std::max(block.last, at);
    };
    Graph& graph = compilation_->graph;
    // Inputs arrive after the hoisted steps have run.
    first_live_ = std::ranges::count(compilation_->steps, true, &Step::hoisted);
    for (const NamedValue& input : graph.inputs) touch(input.value, first_live_);
    for (const NamedValue& state : graph.states) touch(state.value, 0);
    for (const Constant& constant : graph.constants) {
      touch(constant.value, 0);
      blocks_[constant.value.id].location.region = Region::kept;
    }
    for (Index at = 0; at < std::ssize(compilation_->steps); ++at) {
      const Step& step = compilation_->steps[at];
      for (const Value& input : step.reads()) touch(input, at);
      for (const Value& output : step.node.outputs) touch(output, at);
      if (step.workspace) touch(*step.workspace, at);
    }
    for (const Value* result : results_of(graph)) touch(*result, Block::forever);
  }

  void bind_states() {
    const std::vector<NamedValue>& states = compilation_->graph.states;
    for (int state = 0; state < std::ssize(states); ++state) {
      Location& location = blocks_[states[state].value.id].location;
      location.region = Region::state;
      location.buffer = state;
    }
    for (const auto& [id, state] : compilation_->state_writes) {
      put_inside(id, state.id, 0);
      blocks_[state.id].assigned = true;
    }
  }

  [[nodiscard]] int root(int id) const { return blocks_[id].parent < 0 ? id : root(blocks_[id].parent); }

  /// Whether the value's storage may still be moved into another's.
  [[nodiscard]] bool is_free(int id) const {
    return blocks_[id].parent < 0 && blocks_[id].location.region == Region::scratch;
  }

  void put_inside(int id, int parent, Index offset) {
    Block& block = blocks_[id];
    Block& whole = blocks_[root(parent)];
    whole.first = std::min(whole.first, block.first);
    whole.last = std::max(whole.last, block.last);
    block.parent = parent;
    block.location.offset = offset;
  }

  [[nodiscard]] bool is_aligned(Index offset, int target) const {
    return offset % compilation_->targets[target].device->alignment() == 0;
  }

  bool share_slice(const Step& step) {
    const std::vector<CopyRegion>& regions = step.node.as<Copy>()->regions;
    const Value& part = step.node.outputs[0];
    if (regions.size() != 1 || !is_free(part.id)) return false;
    const Value& whole = step.node.inputs[regions[0].input];
    const std::optional<Index> offset = run_offset(regions[0], part, whole, false);
    if (!offset || !is_aligned(*offset, step.target) || blocks_[root(whole.id)].assigned) return false;
    put_inside(part.id, whole.id, *offset);
    return true;
  }

  bool share_concat(const Step& step) {
    const Value& whole = step.node.outputs[0];
    std::map<int, Index> offsets;
    Index covered = 0;
    for (const CopyRegion& region : step.node.as<Copy>()->regions) {
      const Value& part = step.node.inputs[region.input];
      const std::optional<Index> offset = run_offset(region, part, whole, true);
      const bool made_with_it = step.hoisted || blocks_[part.id].first >= first_live_;
      if (!offset || !is_aligned(*offset, step.target) || !is_free(part.id) || !made_with_it) return false;
      if (offsets.emplace(part.id, *offset).second) covered += part.size();
    }
    if (covered != whole.size() || !is_free(whole.id)) return false;
    for (const auto& [id, offset] : offsets) put_inside(id, whole.id, offset);
    return true;
  }

  [[nodiscard]] bool dies_into(Index at, const Value& input, const Value& output) const {
    const Node& node = compilation_->steps[at].node;
    const Block& block = blocks_[root(input.id)];
    if (block.location.region != Region::scratch || block.first < first_live_ || block.last != at)
      return false;
    if (block.location.bytes != blocks_[output.id].location.bytes || blocks_[output.id].first != at)
      return false;
    const auto shares = [&](const Value& other) { return root(other.id) == root(input.id); };
    return std::ranges::none_of(node.outputs, shares) &&
           std::ranges::all_of(node.inputs, [&](const Value& other) {
             return !shares(other) || can_overwrite(node, other, output);
           });
  }

  void keep_hoisted_results() {
    for (Block& block : blocks_) {
      const bool crosses = block.first < first_live_ && block.last >= first_live_;
      if (crosses && block.location.region == Region::scratch) block.location.region = Region::kept;
    }
  }

  Compilation* compilation_;
  std::vector<Block> blocks_;  ///< By value id.
  Index first_live_ = 0;       ///< The first step that is not hoisted.
};

}  // namespace

MemoryPlan plan_memory(Compilation& compilation, bool guard) {
  Planner planner(compilation);
  planner.share_reshapes();
  if (!guard) {
    planner.share_copies();
    planner.share_map_outputs();
  }
  return planner.finish(guard);
}

}  // namespace lamina
