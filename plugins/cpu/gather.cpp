#include "kernels.hpp"
#include "walk.hpp"

namespace lamina::cpu {
namespace {

/// The indexed tensor as [outer, extent, inner], and the gathered one as [outer, picks, inner].
struct Indexing {
  Index outer;
  Index extent;
  Index picks;
  Index inner;

  Indexing(std::span<const Index> indexed, int axis, const Value& indices)
      : outer(element_count(indexed.first(axis))),
        extent(indexed[axis]),
        picks(indices.size()),
        inner(element_count(indexed.subspan(axis + 1))) {}

  [[nodiscard]] Index position(Index index) const {
    return std::clamp<Index>(index < 0 ? index + extent : index, 0, extent - 1);
  }
};

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const Node& node, const CpuDevice& device)
      : device_(&device),
        copy_(device.simd()),
        dtype_(node.inputs[0].dtype),
        shape_(node.inputs[0].shape, node.as<Gather>()->axis, node.inputs[1]) {}

  [[nodiscard]] std::string variant() const override { return "gather"; }

  void run(const Arguments& arguments) override {
    const std::byte* x = arguments.inputs[0].data();
    const auto* indices = arguments.inputs[1].data<std::int32_t>();
    std::byte* y = arguments.outputs[0].data();
    const Range rows{0, shape_.outer * shape_.picks};
    const int workers = device_->workers_for(rows.size() * shape_.inner);
    device_->parallel(workers, [&](Index worker) {
      const Range mine = rows.share(worker, workers);
      for (Index row = mine.begin; row < mine.end; ++row) {
        const Index source =
            row / shape_.picks * shape_.extent + shape_.position(indices[row % shape_.picks]);
        copy_({dtype_, x, source * shape_.inner}, {dtype_, y, row * shape_.inner}, shape_.inner);
      }
    });
  }

 private:
  const CpuDevice* device_;
  Copier copy_;
  DType dtype_;
  Indexing shape_;
};

class GatherGradKernel final : public Kernel {
 public:
  GatherGradKernel(const Node& node, const CpuDevice& device)
      : device_(&device), shape_(node.outputs[0].shape, node.as<GatherGrad>()->gather.axis, node.inputs[1]) {}

  [[nodiscard]] std::string variant() const override { return "scatter"; }

  /// Each row of the result belongs to one worker, which adds to it in the indices' order.
  void run(const Arguments& arguments) override {
    const auto* dy = arguments.inputs[0].data<float>();
    const auto* indices = arguments.inputs[1].data<std::int32_t>();
    auto* dx = arguments.outputs[0].data<float>();
    const Index inner = shape_.inner;
    const int workers = device_->workers_for(shape_.outer * shape_.picks * inner);
    device_->parallel(workers, [&](Index worker) {
      const Range mine = Range{0, shape_.outer * shape_.extent}.share(worker, workers);
      std::fill(dx + mine.begin * inner, dx + mine.end * inner, 0.F);
      for (Index outer = mine.begin / shape_.extent; outer * shape_.extent < mine.end; ++outer) {
        for (Index pick = 0; pick < shape_.picks; ++pick) {
          const Index row = outer * shape_.extent + shape_.position(indices[pick]);
          if (row < mine.begin || row >= mine.end) continue;
          const float* part = dy + (outer * shape_.picks + pick) * inner;
          std::transform(part, part + inner, dx + row * inner, dx + row * inner, std::plus{});
        }
      }
    });
  }

 private:
  const CpuDevice* device_;
  Indexing shape_;
};

}  // namespace

Offer make_gather(const Node& node, const CpuDevice& device) { return accept<GatherKernel>(node, device); }

Offer make_gather_grad(const Node& node, const CpuDevice& device) {
  if (node.outputs[0].dtype != DType::f32) return decline("the gradient of a gather must be f32");
  return accept<GatherGradKernel>(node, device);
}

}  // namespace lamina::cpu
