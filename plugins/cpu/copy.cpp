#include "kernels.hpp"
#include "walk.hpp"

namespace lamina::cpu {
namespace {

using Loop = Walk<2>::Loop;

Index size_of(const CopyRegion& region) {
  Index size = 1;
  for (const CopyLoop& loop : region.loops) size *= loop.extent;
  return size;
}

/// The region's loops in storage, ordered so that the target is written in sequence.
std::vector<Loop> loops_of(const CopyRegion& region, const Value& source, const Value& target) {
  const Shape from = strides(source);
  const Shape to = strides(target);
  std::vector<Loop> loops;
  loops.reserve(region.loops.size());
  for (const CopyLoop& loop : region.loops) {
    loops.push_back(
        {loop.extent, {from[loop.source_axis] * loop.source_step, to[loop.target_axis] * loop.target_step}});
  }
  std::ranges::stable_sort(loops, std::greater{}, [](const auto& loop) { return std::abs(loop.strides[1]); });
  const Walk<2> merged(loops);
  return {merged.loops().begin(), merged.loops().end()};
}

/// A region as planes. The workers share the turns of `along`, and each turn takes the whole of `across`.
struct Planes {
  Walk<2> along;
  Loop across;
  Index turns;
  Index source_start;
  Index target_start;

  Planes(const CopyRegion& region, const Value& source, const Value& target, Index workers)
      : source_start(element_offset(source, region.source_origin)),
        target_start(element_offset(target, region.target_origin)) {
    std::vector<Loop> loops = loops_of(region, source, target);
    // In a transposition, a plane has the loop that reads in order and the one that writes in order.
    const auto reading = std::ranges::find(loops, 1, [](const Loop& loop) { return loop.strides[0]; });
    const bool transposes = reading < loops.end() - 1;
    if (transposes) {
      std::rotate(reading, reading + 1, loops.end() - 1);
      if (loops.rbegin()[1].extent < loops.back().extent) std::swap(loops.rbegin()[1], loops.back());
    }
    if (transposes || (loops.size() > 1 && size_of(region) >= 4 * workers * loops.back().extent)) {
      across = loops.back();
      loops.pop_back();
    }
    along = Walk<2>(loops);
    turns = size_of(region) / std::max<Index>(across.extent, 1);
  }
};

class CopyKernel final : public Kernel {
 public:
  explicit CopyKernel(const CpuDevice& device) : device_(&device), copy_(device.simd()) {}

  [[nodiscard]] std::string variant() const override { return "copy"; }
  [[nodiscard]] std::optional<Layout> layout(const Value& /*operand*/) const override { return {}; }
  [[nodiscard]] bool takes(const Value& /*operand*/, Layout layout) const override {
    return is_walkable(layout);
  }

  Resources prepare(const Node& node) override {
    node_ = node;
    const Value& target = node.outputs[0];
    target_type_ = stored_type(target);
    Index covered = 0;
    for (const CopyRegion& region : regions()) covered += size_of(region);
    workers_ = device_->workers_for(covered);
    for (const CopyRegion& region : regions()) {
      const Value& source = node.inputs[region.input];
      if (source.layout.strided() && target.layout.strided()) {
        strided_.push_back({{region, source, target, workers_}, region.input, stored_type(source)});
      } else {
        blocked_.push_back(region);
      }
    }
    const Index stored =
        target.layout.strided() ? target.size() : storage_bytes(target) * 8 / byte_count(target_type_, 8);
    filled_ = covered < stored ? stored : 0;
    for (const Value& input : node.inputs) source_position_.reserve(input.shape.size());
    target_position_.reserve(target.shape.size());
    return {};
  }

  void run(const Arguments& arguments) override {
    std::byte* target = arguments.outputs[0].data();
    if (filled_ > 0) fill(target);
    device_->parallel(workers_, [&](Index worker) {
      for (const Strided& region : strided_)
        copy_share(region, worker, arguments.inputs[region.input].data(), target);
    });
    for (const CopyRegion& region : blocked_)
      copy_blocked(region, arguments.inputs[region.input].data(), target);
  }

 private:
  struct Strided {
    Planes planes;
    int input;
    DType source_type;
  };

  [[nodiscard]] const std::vector<CopyRegion>& regions() const { return node_.as<Copy>()->regions; }

  void fill(std::byte* target) const {
    alignas(float) std::array<std::byte, sizeof(float)> element{};
    store_element(target_type_, element.data(), 0, node_.as<Copy>()->fill);
    const int workers = device_->workers_for(filled_);
    device_->parallel(workers, [&](Index worker) {
      const Range part = Range{0, filled_}.share(worker, workers);
      copy_({target_type_, element.data(), 0, 0}, {target_type_, target, part.begin}, part.size());
    });
  }

  void copy_share(const Strided& region, Index worker, const std::byte* from, std::byte* to) const {
    const Planes& planes = region.planes;
    const Range mine = Range{0, planes.turns}.share(worker, workers_);
    planes.along.for_each_run(mine, [&](const auto& offsets, Index /*done*/, Index length) {
      const auto& steps = planes.across.strides;
      const auto& pitches = planes.along.steps();
      copy_({region.source_type, from, planes.source_start + offsets[0], steps[0], pitches[0]},
            {target_type_, to, planes.target_start + offsets[1], steps[1], pitches[1]}, planes.across.extent,
            length);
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
      copy_({stored_type(source), from, element_offset(source, source_position_)},
            {target_type_, to, element_offset(target, target_position_)}, 1);
    }
  }

  const CpuDevice* device_;
  Copier copy_;
  Node node_;
  DType target_type_ = DType::f32;
  int workers_ = 1;
  std::vector<Strided> strided_;
  std::vector<CopyRegion> blocked_;
  Index filled_ = 0;  ///< The target's elements with any padding, if the regions leave some out.
  Shape source_position_;
  Shape target_position_;
};

}  // namespace

Offer make_copy(const Node& /*node*/, const CpuDevice& device) { return accept<CopyKernel>(device); }

}  // namespace lamina::cpu
