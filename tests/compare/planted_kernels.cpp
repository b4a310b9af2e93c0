#include <algorithm>
#include <csignal>
#include <cstdio>

#include <unistd.h>

#include "planted.hpp"

namespace lamina::test {
namespace {

/// Calls `visit(x, w, y)` with the offsets of the three elements that meet in each product.
template <class Visit>
void for_each_product(const Window& window, const Shape& x, const Shape& y, Visit visit) {
  const bool repeats_border = is_planted("border");
  const Index taps = window.kernel[0] * window.kernel[1];
  for (Index out = 0, count = element_count(y); out < count; ++out) {
    const Index sample = out / (y[1] * y[2] * y[3]);
    const Index filter = out / (y[2] * y[3]) % y[1];
    for (Index tap = 0; tap < taps; ++tap) {
      const auto along = [&](int axis, Index place, Index step) {
        const Index position =
            place * window.stride[axis] + step * window.dilation[axis] - window.pad_before[axis];
        return repeats_border ? std::clamp<Index>(position, 0, x[axis + 2] - 1) : position;
      };
      const Index row = along(0, out / y[3] % y[2], tap / window.kernel[1]);
      const Index column = along(1, out % y[3], tap % window.kernel[1]);
      if (row < 0 || row >= x[2] || column < 0 || column >= x[3]) continue;
      for (Index c = 0; c < x[1]; ++c)
        visit(((sample * x[1] + c) * x[2] + row) * x[3] + column, (filter * x[1] + c) * taps + tap, out);
    }
  }
}

/// It strikes only at a stride of 2, so that other cases show whether the run goes on.
void misbehave(const Conv& conv, const BufferView& output) {
  if (conv.window.stride[0] != 2) return;
  if (is_planted("overrun")) output.data<float>()[output.bytes / 4] = 0;
  if (is_planted("crash")) std::raise(SIGSEGV);
  if (is_planted("exit")) _exit(0);
  if (is_planted("chatter")) std::puts("a kernel's own remark");
  while (is_planted("hang")) pause();
}

class PlantedKernel final : public Kernel {
 public:
  explicit PlantedKernel(Precision precision)
      : stored_(precision == Precision::fp16 ? DType::f16 : DType::f32) {}

  [[nodiscard]] std::string variant() const override { return "planted"; }

  Resources prepare(const Node& node) override {
    node_ = node;
    return {};
  }

  /// A fused node is run as its convolution alone, which is the fault that "fusion" plants.
  void run(const Arguments& arguments) override {
    const Node& main = parts_of(node_).front();
    const auto* x = arguments.inputs[0].data<float>();
    const auto* other = arguments.inputs[1].data<float>();
    std::vector<double> sums(node_.outputs[0].size());
    if (const auto* conv = main.as<Conv>()) {
      misbehave(*conv, arguments.outputs[0]);
      for_each_product(conv->window, main.inputs[0].shape, main.outputs[0].shape,
                       [&](Index i, Index w, Index y) { sums[y] += double{x[i]} * other[w]; });
    } else {
      Shape dy = main.inputs[1].shape;
      if (is_planted("weight_gradient")) --dy[0];
      for_each_product(main.as<ConvWeightGrad>()->conv.window, main.inputs[0].shape, dy,
                       [&](Index i, Index w, Index y) { sums[w] += double{x[i]} * other[y]; });
    }
    HostTensor rounded = HostTensor::zeros({1}, stored_);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      rounded.set(0, sums[i]);
      arguments.outputs[0].data<float>()[i] = static_cast<float>(rounded.at(0));
    }
  }

 private:
  DType stored_;
  Node node_;
};

Offer make_kernel(const Node& node, Device& device) {
  const Node& main = parts_of(node).front();
  if (is_planted("shyness")) return decline("not today");
  if (node.as<Fused>() != nullptr) {
    const bool takes = is_planted("fusion") && main.as<Conv>() != nullptr && node.outputs.size() == 1 &&
                       node.outputs[0].shape == main.outputs[0].shape;
    if (!takes) return decline("no fusion");
  }
  const Conv& conv = main.as<Conv>() != nullptr ? *main.as<Conv>() : main.as<ConvWeightGrad>()->conv;
  if (conv.groups != 1 || conv.window.kernel.size() != 2) return decline("only 2-D without groups");
  return accept<PlantedKernel>(device.precision());
}

}  // namespace

void register_planted_kernels(Registry& registry, const std::string& backend) {
  for (const char* op : {"conv", "conv_weight_grad", "fused"})
    registry.kernels.push_back({backend, op, make_kernel, 10});
}

}  // namespace lamina::test
