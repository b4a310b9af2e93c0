#include <numeric>

#include "kernels.hpp"
#include "maps/strip_map.hpp"

namespace lamina::cpu {
namespace {

/// The layout of most of the map's full-sized tensors.
Layout common_order(const Node& node) {
  const Shape& domain = node.as<Map>()->domain;
  int votes = 0;
  for (const auto* operands : {&node.inputs, &node.outputs}) {
    for (const Value& operand : *operands) {
      if (operand.shape == domain) votes += operand.layout.order() == Layout::channels_last() ? 1 : -1;
    }
  }
  return votes > 0 ? Layout::channels_last() : Layout::plain();
}

class MapKernel final : public Kernel {
 public:
  explicit MapKernel(const CpuDevice& device) : device_(&device) {}

  [[nodiscard]] std::string variant() const override { return "strips"; }
  [[nodiscard]] std::optional<Layout> layout(const Value& /*operand*/) const override { return {}; }
  [[nodiscard]] bool takes(const Value& /*operand*/, Layout layout) const override {
    return is_walkable(layout);
  }

  Resources prepare(const Node& node) override {
    const Map& map = *node.as<Map>();
    size_ = element_count(map.domain);
    workers_ = device_->workers_for(size_);
    // Each worker has totals of its own, which must stay small beside the work.
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (map.reducers[i] == Reducer::none) continue;
      workers_ = static_cast<int>(std::clamp<Index>(size_ / (4 * node.outputs[i].size()), 1, workers_));
    }
    map_ = std::make_unique<StripMap>(StripPlan(node, node, {.order = common_order(node)}, device_->simd()),
                                      workers_);
    unit_ = std::lcm(map_->unit(), line_floats);
    return {};
  }

  void run(const Arguments& arguments) override {
    map_->begin(arguments);
    device_->parallel(workers_, [&](Index worker) {
      const Range mine = Range{0, ceil_div(size_, unit_)}.share(worker, workers_);
      map_->sweep(worker, {mine.begin * unit_, std::min(mine.end * unit_, size_)});
    });
    map_->end();
  }

 private:
  const CpuDevice* device_;
  Index size_ = 0;
  Index unit_ = 1;  ///< Of the workers' shares.
  int workers_ = 1;
  std::unique_ptr<StripMap> map_;
};

}  // namespace

Offer make_map(const Node& /*node*/, const CpuDevice& device) { return accept<MapKernel>(device); }

}  // namespace lamina::cpu
