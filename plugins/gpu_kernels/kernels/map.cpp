#include <algorithm>
#include <numeric>

#include "kernels/fusion.hpp"
#include "kernels/ops.hpp"

namespace lamina::gpu {
namespace {

/// Coordinates are padded to this many kept and reduced ones, so that more maps share a program.
constexpr std::size_t least_coordinates = 2;
constexpr Index most_channels = 4096;

bool is_reduced(const Map& map, int axis) { return std::ranges::find(map.axes, axis) != map.axes.end(); }

/// Chooses the fewest coordinates that reach every operand of a map, in the order of its leading operand.
class Walk {
 public:
  explicit Walk(const Node& node) : map_(node.as<Map>()) {
    for (const auto* values : {&node.outputs, &node.inputs}) {
      for (const Value& value : *values) {
        operands_.push_back(broadcast(Tensor::of(node, value), map_->domain));
        texels_ = texels_ || (value.layout.texture && value.shape.size() == map_->domain.size());
        if (value.size() > lead_size_)
          std::tie(lead_, lead_size_) = std::pair(operands_.size() - 1, value.size());
      }
    }
    texels_ = texels_ && !is_reduced(*map_, 1);
    for (const Instruction& instruction : map_->program.instructions) {
      if (instruction.opcode == Opcode::index || instruction.opcode == Opcode::coordinate) {
        operands_.push_back(broadcast(numbering(map_->domain, instruction), map_->domain));
      }
    }
    if (std::ranges::count(map_->reducers, Reducer::argmax) > 0) {
      operands_.push_back(broadcast(numbering(map_->domain, map_->axes), map_->domain));
    }
  }

  void append(Pipeline& pipeline, const Node& node) const {
    const std::vector<Loop> loops = merged_loops();
    Space space{.domain = map_->domain};
    const auto add_coordinates = [&](bool reduced) {
      std::vector<Loop> chosen = loops;
      std::erase_if(chosen, [&](const Loop& loop) { return is_reduced(*map_, loop.axis) != reduced; });
      // Vectors run along the last kept coordinate, which is one of its own if the fastest axis is reduced.
      if (!reduced && !texels_ && !loops.empty() && is_reduced(*map_, loops.back().axis))
        chosen.emplace_back();
      if (chosen.size() < least_coordinates)
        chosen.insert(chosen.begin(), least_coordinates - chosen.size(), {});
      std::vector<int> coordinates;
      for (const Loop& loop : chosen) {
        coordinates.push_back(static_cast<int>(space.axes.size()));
        space.axes.push_back(loop.axis);
        space.extents.push_back(loop.extent);
      }
      return coordinates;
    };
    const std::vector<int> kept = add_coordinates(false);
    const std::vector<int> reduced = map_->reduces() ? add_coordinates(true) : std::vector<int>();
    space.along.axis =
        texels_ ? static_cast<int>(std::ranges::find(space.axes, 1) - space.axes.begin()) : kept.back();

    Sweep sweep = map_sweep(node, node, space);
    sweep.kept = kept;
    sweep.reduced = reduced;
    sweep.lanes = texels_ ? 4 : lanes_dividing(pipeline.device(), space.extents[space.along.axis]);
    // A map over a layer's channels keeps few items busy, and takes as long as one of them does.
    if (pipeline.profile().dialect == Dialect::cuda && loops.size() == 1 && loops[0].extent <= most_channels)
      sweep.lanes = 1;
    append_sweep(pipeline, sweep);
  }

 private:
  struct Loop {
    int axis = -1;
    Index extent = 1;
  };

  [[nodiscard]] bool can_merge(int outer, int inner) const {
    if (is_reduced(*map_, outer) != is_reduced(*map_, inner)) return false;
    return std::ranges::all_of(operands_, [&](const std::vector<Axis>& axes) {
      return axes[outer].block == 0 && axes[inner].block == 0 &&
             axes[outer].stride == axes[inner].stride * axes[inner].extent;
    });
  }

  [[nodiscard]] std::vector<Loop> merged_loops() const {
    std::vector<int> order(map_->domain.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](int axis) { return map_->domain[axis] == 1 && (axis != 1 || !texels_); });
    std::ranges::stable_sort(order, std::greater{}, [&](int axis) {
      const Index stride = operands_[lead_][axis].stride;
      return stride == 0 ? unlimited : stride;
    });
    std::vector<Loop> loops;
    for (const int axis : order) {
      if (loops.empty() || !can_merge(loops.back().axis, axis)) loops.emplace_back();
      loops.back() = {axis, loops.back().extent * map_->domain[axis]};
    }
    return loops;
  }

  const Map* map_;
  std::vector<std::vector<Axis>> operands_;  ///< Tensors and numberings, over the domain.
  std::size_t lead_ = 0;                     ///< The first of the largest.
  Index lead_size_ = 0;
  bool texels_ = false;  ///< Whether vectors are a texture's four channels.
};

class MapKernel final : public GpuKernel {
 public:
  MapKernel(GpuDevice& device, const Node& node)
      : GpuKernel(device),
        outputs_(node.outputs),
        reducers_(node.as<Map>()->reducers),
        channels_kept_(!is_reduced(*node.as<Map>(), 1)) {}

  [[nodiscard]] std::string variant() const override {
    return std::ranges::count(reducers_, Reducer::none) == std::ssize(reducers_) ? "vectors"
                                                                                 : "staged reduction";
  }
  [[nodiscard]] std::optional<Layout> layout(const Value& /*operand*/) const override { return {}; }

  [[nodiscard]] bool takes(const Value& operand, Layout layout) const override {
    const std::size_t output = position_of(operand, outputs_);
    if (output == outputs_.size()) return true;
    if (reducers_[output] != Reducer::none) return Kernel::takes(operand, layout);
    return !layout.texture || (channels_kept_ && fits_texture(device().profile(), operand));
  }

 private:
  void plan(Pipeline& pipeline, const Node& node) const override { Walk(node).append(pipeline, node); }

  std::vector<Value> outputs_;
  std::vector<Reducer> reducers_;
  bool channels_kept_;
};

}  // namespace

Offer make_map(const Node& node, GpuDevice& device) {
  return accept_within_limits<MapKernel>(node, device, node);
}

}  // namespace lamina::gpu
