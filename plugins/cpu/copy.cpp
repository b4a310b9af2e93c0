#include "kernels.hpp"
#include "walk.hpp"

namespace lamina::cpu {
namespace {

/// Shorter innermost loops cost more in bookkeeping than they gain from writing in order.
constexpr Index shortest_run = 8;

Index size_of(const CopyRegion& region) {
  Index size = 1;
  for (const CopyLoop& loop : region.loops) size *= loop.extent;
  return size;
}

/// The region's loops in storage, ordered so that the target is written in sequence.
Walk<2> walk_of(const CopyRegion& region, const Value& source, const Value& target) {
  const Shape from = strides(source);
  const Shape to = strides(target);
  std::vector<Walk<2>::Loop> loops;
  loops.reserve(region.loops.size());
  for (const CopyLoop& loop : region.loops) {
    loops.push_back(
        {loop.extent, {from[loop.source_axis] * loop.source_step, to[loop.target_axis] * loop.target_step}});
  }
  std::ranges::stable_sort(loops, std::greater{}, [](const auto& loop) { return std::abs(loop.strides[1]); });
  const Walk<2> merged(loops);
  loops.assign(merged.loops().begin(), merged.loops().end());
  const auto long_enough = std::ranges::find_if(loops.rbegin(), loops.rend(),
                                                [](const auto& loop) { return loop.extent >= shortest_run; });
  if (long_enough != loops.rend()) std::rotate(loops.rbegin(), long_enough, long_enough + 1);
  return Walk<2>(loops);
}

class CopyKernel final : public Kernel {
 public:
  explicit CopyKernel(const CpuDevice& device) : device_(&device) {}

  [[nodiscard]] std::string variant() const override { return "copy"; }
  [[nodiscard]] std::optional<Layout> layout(const Value& /*operand*/) const override { return {}; }

  Resources prepare(const Node& node) override {
    node_ = node;
    const Value& target = node.outputs[0];
    Index covered = 0;
    for (const CopyRegion& region : regions()) {
      const Value& source = node.inputs[region.input];
      const bool strided = source.layout.strided() && target.layout.strided();
      walks_.push_back(strided ? std::optional(walk_of(region, source, target)) : std::nullopt);
      covered += size_of(region);
    }
    stored_ =
        target.layout.strided() ? target.size() : storage_bytes(target) * 8 / byte_count(target.dtype, 8);
    needs_fill_ = covered < stored_;
    for (const Value& input : node.inputs) source_position_.reserve(input.shape.size());
    target_position_.reserve(target.shape.size());
    return {};
  }

  void run(const Arguments& arguments) override {
    if (needs_fill_) fill(arguments.outputs[0].data());
    for (std::size_t i = 0; i < walks_.size(); ++i) {
      const CopyRegion& region = regions()[i];
      const std::byte* source = arguments.inputs[region.input].data();
      if (const auto& walk = walks_[i]) {
        copy_strided(region, *walk, source, arguments.outputs[0].data());
      } else {
        copy_blocked(region, source, arguments.outputs[0].data());
      }
    }
  }

 private:
  [[nodiscard]] const std::vector<CopyRegion>& regions() const { return node_.as<Copy>()->regions; }

  void fill(std::byte* target) const {
    const DType dtype = node_.outputs[0].dtype;
    std::array<std::byte, sizeof(float)> element{};
    store_element(dtype, element.data(), 0, node_.as<Copy>()->fill);
    const int workers = device_->workers_for(stored_);
    device_->parallel(workers, [&](Index worker) {
      const Range part = Range{0, stored_}.share(worker, workers);
      copy_run({dtype, element.data(), 0, 0}, {dtype, target, part.begin}, part.size());
    });
  }

  void copy_strided(const CopyRegion& region, const Walk<2>& walk, const std::byte* from,
                    std::byte* to) const {
    const Value& source = node_.inputs[region.input];
    const Value& target = node_.outputs[0];
    const Index source_start = element_offset(source, region.source_origin);
    const Index target_start = element_offset(target, region.target_origin);
    const Range all{0, size_of(region)};
    const int workers = device_->workers_for(all.size());
    device_->parallel(workers, [&](Index worker) {
      walk.for_each_run(all.share(worker, workers), [&](const auto& offsets, Index /*done*/, Index length) {
        copy_run({source.dtype, from, source_start + offsets[0], walk.steps()[0]},
                 {target.dtype, to, target_start + offsets[1], walk.steps()[1]}, length);
      });
    });
  }

  /// No kernel of this plugin asks for a blocked layout, but another plugin's may.
  void copy_blocked(const CopyRegion& region, const std::byte* from, std::byte* to) {
    const Value& source = node_.inputs[region.input];
    const Value& target = node_.outputs[0];
    for (Index element = 0, size = size_of(region); element < size; ++element) {
      source_position_ = region.source_origin;
      target_position_ = region.target_origin;
      Index rest = element;
      for (const CopyLoop& loop : region.loops) {
        source_position_[loop.source_axis] += rest % loop.extent * loop.source_step;
        target_position_[loop.target_axis] += rest % loop.extent * loop.target_step;
        rest /= loop.extent;
      }
      copy_run({source.dtype, from, element_offset(source, source_position_)},
               {target.dtype, to, element_offset(target, target_position_)}, 1);
    }
  }

  const CpuDevice* device_;
  Node node_;
  std::vector<std::optional<Walk<2>>> walks_;  ///< For each region; none where a layout is blocked.
  Index stored_ = 0;                           ///< The target's elements, with any padding.
  bool needs_fill_ = false;
  Shape source_position_;
  Shape target_position_;
};

}  // namespace

Offer make_copy(const Node& /*node*/, const CpuDevice& device) { return accept<CopyKernel>(device); }

}  // namespace lamina::cpu
