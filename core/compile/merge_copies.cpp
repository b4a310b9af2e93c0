#include <algorithm>

#include "compile/flat_regions.hpp"
#include "compile/passes.hpp"
#include "graph/regions.hpp"

namespace lamina {
namespace {

/// Each region of a merged copy makes a pass of its own, so they must stay few.
constexpr std::size_t most_regions = 8;

bool is_reshape(const Step& step) { return step.node.as<Reshape>() != nullptr; }

/// Whether it only moves elements, without converting them.
bool is_move(const Step& step) {
  const Node& node = step.node;
  return step.kernel && node.as<Copy>() != nullptr &&
         std::ranges::all_of(node.inputs,
                             [&](const Value& input) { return input.dtype == node.outputs[0].dtype; });
}

/// Whether it cuts or joins along the outermost axis, which costs nothing in any layout.
bool may_be_view(const Node& copy) {
  const Shape& target = copy.outputs[0].shape;
  return std::ranges::all_of(copy.as<Copy>()->regions, [&](const CopyRegion& region) {
    const Shape& source = copy.inputs[region.input].shape;
    if (source.empty() || source.size() != target.size()) return false;
    Shape part = source;
    part[0] = std::min(source[0], target[0]);
    return std::equal(source.begin() + 1, source.end(), target.begin() + 1) &&
           region.loops == whole_region(part).loops;
  });
}

class CopyMerger {
 public:
  explicit CopyMerger(Compilation& compilation)
      : compilation_(&compilation), readers_(compilation.graph.value_count), is_result_(readers_.size()) {
    for (const Value* result : results_of(compilation.graph)) is_result_[result->id] = true;
    for (Step& step : compilation.steps) {
      for (const Value& input : step.node.inputs) readers_[input.id].insert(&step);
      if (is_reshape(step)) reshapes_[step.node.outputs[0].id] = &step;
    }
  }

  void run() {
    for (Step& step : compilation_->steps) {
      if (!is_move(step) || dissolve(step)) continue;
      while (merged_.contains(&step) && take_reshape(step)) {
      }
    }
    std::erase_if(compilation_->steps, [](const Step& step) { return step.node.outputs.empty(); });
  }

 private:
  [[nodiscard]] Value before_reshapes(const Value& value) const {
    const auto reshape = reshapes_.find(value.id);
    return reshape == reshapes_.end() ? value : before_reshapes(reshape->second->node.inputs[0]);
  }

  /// An empty step marks one that is gone. So is any reshape that nothing reads any more.
  void replace(Step& step, Step replacement = {}) {
    const std::vector<Value> inputs = step.node.inputs;
    if (is_reshape(step)) reshapes_.erase(step.node.outputs[0].id);
    for (const Value& input : inputs) readers_[input.id].erase(&step);
    step = std::move(replacement);
    for (const Value& input : step.node.inputs) readers_[input.id].insert(&step);
    for (const Value& input : inputs) {
      if (reshapes_.contains(input.id) && readers_[input.id].empty() && !is_result_[input.id])
        replace(*reshapes_.at(input.id));
    }
  }

  /// Adds the steps that read a value or a reshape of it. False if it must exist for anything but a copy.
  bool find_readers(const Value& value, int target, std::set<Step*>& found) const {
    return !is_result_[value.id] && std::ranges::all_of(readers_[value.id], [&](Step* reader) {
      if (is_reshape(*reader)) return find_readers(reader->node.outputs[0], target, found);
      found.insert(reader);
      return is_move(*reader) && reader->target == target;
    });
  }

  /// A step that makes `target` from these regions in the place of `old`, if its backend takes that.
  [[nodiscard]] std::optional<Step> propose(const Step& old, const std::vector<FlatRegion>& regions,
                                            const Value& target) const {
    Node node{Copy{.fill = old.node.as<Copy>()->fill}, {}, {target}, old.node.layer};
    for (const FlatRegion& region : regions) {
      // A reshape needs the plain layout, so it is better to read what came before it.
      FlatRegion chosen = region;
      chosen.source = before_reshapes(region.source);
      if (!along_axes(chosen, target.shape)) chosen = region;
      std::optional<CopyRegion> found = along_axes(chosen, target.shape);
      if (!found) return {};
      found->input = static_cast<int>(node.inputs.size());
      node.inputs.push_back(chosen.source);
      std::get<Copy>(node.op).regions.push_back(std::move(*found));
    }
    if (regions.empty()) return {};
    Step proposal = compilation_->offer(std::move(node), old.target);
    if (!proposal.kernel || proposal.priority < old.priority) return {};
    proposal.declined = old.declined;
    return proposal;
  }

  [[nodiscard]] std::optional<Step> propose_through(const Step& reader, const Step& writer) const {
    const std::vector<FlatRegion> writers = flat_regions(writer.node);
    const std::vector<FlatRegion> own = flat_regions(reader.node);
    // Along a chain of shuffles and concatenations the regions would get ever more, and thinner.
    if (merged_.contains(&writer) && writers.size() > 1 &&
        std::ranges::any_of(own, [&](const FlatRegion& region) { return !reads(region, writer); })) {
      return {};
    }
    std::vector<FlatRegion> regions;
    for (const FlatRegion& region : own) {
      const auto parts =
          reads(region, writer) ? read_through(region, writers, most_regions) : std::vector{region};
      if (!parts) return {};
      regions.insert(regions.end(), parts->begin(), parts->end());
    }
    if (regions.size() > std::max(most_regions, own.size())) return {};
    return propose(reader, regions, reader.node.outputs[0]);
  }

  [[nodiscard]] bool reads(const FlatRegion& region, const Step& writer) const {
    return before_reshapes(region.source) == writer.node.outputs[0];
  }

  /// The later passes count on every value having a reader.
  [[nodiscard]] bool keeps_sources(const Step& writer, const std::map<Step*, Step>& proposals) const {
    std::set<int> read;
    for (const auto& [reader, proposal] : proposals) {
      for (const Value& input : proposal.node.inputs) read.insert(before_reshapes(input).id);
    }
    return std::ranges::all_of(writer.node.inputs,
                               [&](const Value& input) { return read.contains(before_reshapes(input).id); });
  }

  /// Removes a copy by having each of its readers read its sources.
  bool dissolve(Step& writer) {
    std::set<Step*> readers;
    // A renderer follows copies itself, and stores none.
    if (dynamic_cast<const Renderer*>(compilation_->targets[writer.target].device.get()) != nullptr ||
        may_be_view(writer.node) || !find_readers(writer.node.outputs[0], writer.target, readers)) {
      return false;
    }
    std::map<Step*, Step> proposals;
    for (Step* reader : readers) {
      std::optional<Step> proposal = propose_through(*reader, writer);
      if (!proposal || proposal->priority < writer.priority) return false;
      proposals.emplace(reader, std::move(*proposal));
    }
    if (!keeps_sources(writer, proposals)) return false;
    for (auto& [reader, proposal] : proposals) {
      replace(*reader, std::move(proposal));
      merged_.insert(reader);
    }
    replace(writer);
    return true;
  }

  /// Has a copy make the result of the reshape that alone reads it, which may then have any layout.
  bool take_reshape(Step& copy) {
    const int id = copy.node.outputs[0].id;
    if (is_result_[id] || readers_[id].size() != 1 || !is_reshape(**readers_[id].begin())) return false;
    Step& reshape = **readers_[id].begin();
    std::optional<Step> proposal = propose(copy, flat_regions(copy.node), reshape.node.outputs[0]);
    if (!proposal) return false;
    replace(reshape);
    replace(copy, std::move(*proposal));
    return true;
  }

  Compilation* compilation_;
  std::vector<std::set<Step*>> readers_;  ///< By value id.
  std::vector<bool> is_result_;           ///< By value id.
  std::map<int, Step*> reshapes_;         ///< By the id of the result.
  std::set<const Step*> merged_;
};

}  // namespace

void merge_copies(Compilation& compilation) { CopyMerger(compilation).run(); }

}  // namespace lamina
