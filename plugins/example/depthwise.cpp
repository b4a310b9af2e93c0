// One kernel for another plugin's device: a depthwise convolution that takes the place of the CPU plugin's
// own. Its loops run along the channels, so the compiler vectorises them.

#include <algorithm>

#include <lamina/threads.hpp>

#include "example.hpp"

namespace example {
namespace {

using namespace lamina;

/// Turns filters from [channels, taps] to [taps, channels].
class PackFilters final : public Kernel {
 public:
  explicit PackFilters(const Value& filters)
      : channels_(filters.shape[0]), taps_(filters.size() / channels_) {}

  [[nodiscard]] std::string variant() const override { return "depthwise filters"; }

  void run(const Arguments& arguments) override {
    const float* filters = arguments.inputs[0].data<float>();
    auto* packed = arguments.outputs[0].data<float>();
    for (Index i = 0; i < channels_ * taps_; ++i) packed[i] = filters[i % channels_ * taps_ + i / channels_];
  }

 private:
  Index channels_;
  Index taps_;
};

class Depthwise final : public Kernel {
 public:
  Depthwise(const Node& node, const Device& device)
      : device_(device),
        window_(node.as<Conv>()->window),
        filters_(node.inputs[1]),
        x_(node.inputs[0].shape),
        y_(node.outputs[0].shape) {}

  [[nodiscard]] std::string variant() const override { return "example depthwise"; }

  [[nodiscard]] std::optional<Layout> layout(const Value& operand) const override {
    return operand == filters_ ? Layout::plain() : Layout::channels_last();
  }

  Resources prepare(const Node& /*node*/) override {
    Resources resources;
    resources.packings.push_back({1, storage_bytes(filters_), std::make_unique<PackFilters>(filters_)});
    return resources;
  }

  void run(const Arguments& arguments) override {
    const Index rows = y_[0] * y_[2];
    const Index parts = std::min<Index>(rows, 16);
    const auto run_part = [&](Index part) {
      for (Index row = rows * part / parts; row < rows * (part + 1) / parts; ++row)
        run_row(arguments, row / y_[2], row % y_[2]);
    };
    parallel_for(device_, parts, std::cref(run_part));
  }

 private:
  void run_row(const Arguments& arguments, Index sample, Index row) const {
    const Index channels = y_[1];
    const float* x = arguments.inputs[0].data<float>() + sample * x_[2] * x_[3] * channels;
    const float* filter = arguments.inputs[1].data<float>();
    float* y = arguments.outputs[0].data<float>() + (sample * y_[2] + row) * y_[3] * channels;
    std::fill_n(y, y_[3] * channels, 0.F);
    for (Index i = 0; i < window_.kernel[0]; ++i) {
      const Index x_row = row * window_.stride[0] + i * window_.dilation[0] - window_.pad_before[0];
      for (Index j = 0; j < window_.kernel[1]; ++j, filter += channels) {
        for (Index column = 0; column < y_[3]; ++column) {
          const Index x_column = column * window_.stride[1] + j * window_.dilation[1] - window_.pad_before[1];
          if (x_row < 0 || x_row >= x_[2] || x_column < 0 || x_column >= x_[3]) continue;
          const float* pixel = x + (x_row * x_[3] + x_column) * channels;
          for (Index c = 0; c < channels; ++c) y[column * channels + c] += pixel[c] * filter[c];
        }
      }
    }
  }

  const Device& device_;
  Window window_;
  Value filters_;
  Shape x_;
  Shape y_;
};

Offer make_depthwise(const Node& node, Device& device) {
  const Shape& filters = node.inputs[1].shape;
  if (filters.size() != 4) return decline("the example's kernel takes two spatial axes");
  if (filters[0] == 1 || filters[1] != 1 || filters[0] != node.as<Conv>()->groups)
    return decline("the example's kernel takes only depthwise convolutions");
  return accept<Depthwise>(node, device);
}

}  // namespace

void register_depthwise(Registry& registry) {
  // The CPU plugin's own kernels have priority 0, and get what this one declines.
  registry.kernels.push_back({.backend = "cpu", .op = "conv", .make = make_depthwise, .priority = 100});
}

}  // namespace example
