// A new device that can do one thing: a forward convolution. Under `--backend example,cpu` the CPU does the
// rest, and the core moves the tensors.

#include <algorithm>

#include "example.hpp"

namespace example {
namespace {

using namespace lamina;

/// It stands for an accelerator's memory: it has no host address, so only this file can reach it.
struct Memory final : Buffer {
  std::vector<float> floats;
};

float* floats_of(const BufferView& view) {
  return static_cast<Memory&>(*view.buffer).floats.data() + view.offset / Index{sizeof(float)};
}

constexpr const char* name = "plain loops in private memory";

class ExampleDevice final : public Device {
 public:
  [[nodiscard]] std::string description() const override { return name; }

  [[nodiscard]] std::unique_ptr<Buffer> allocate(Index bytes) override {
    auto memory = std::make_unique<Memory>();
    memory->floats.resize(ceil_div(bytes, sizeof(float)));
    return memory;
  }

  void upload(std::span<const std::byte> source, const BufferView& target) override {
    std::ranges::copy(source, reinterpret_cast<std::byte*>(floats_of(target)));
  }

  void download(const BufferView& source, std::span<std::byte> target) override {
    std::copy_n(reinterpret_cast<const std::byte*>(floats_of(source)), target.size(), target.data());
  }
};

/// It asks for no layout, and so gets plain tensors: [samples, channels, rows, columns].
class Convolution final : public Kernel {
 public:
  explicit Convolution(const Node& node)
      : window_(node.as<Conv>()->window), x_(node.inputs[0].shape), y_(node.outputs[0].shape) {}

  [[nodiscard]] std::string variant() const override { return "example loops"; }

  void run(const Arguments& arguments) override {
    const Index filter_size = x_[1] * window_.kernel[0] * window_.kernel[1];
    float* y = floats_of(arguments.outputs[0]);
    for (Index plane = 0; plane < y_[0] * y_[1]; ++plane) {
      const float* sample = floats_of(arguments.inputs[0]) + plane / y_[1] * x_[1] * x_[2] * x_[3];
      const float* filter = floats_of(arguments.inputs[1]) + plane % y_[1] * filter_size;
      for (Index at = 0; at < y_[2] * y_[3]; ++at) *y++ = convolve(sample, filter, at / y_[3], at % y_[3]);
    }
  }

 private:
  [[nodiscard]] float convolve(const float* sample, const float* filter, Index row, Index column) const {
    float sum = 0;
    for (Index channel = 0; channel < x_[1]; ++channel) {
      for (Index i = 0; i < window_.kernel[0]; ++i) {
        for (Index j = 0; j < window_.kernel[1]; ++j, ++filter) {
          const Index x_row = row * window_.stride[0] + i * window_.dilation[0] - window_.pad_before[0];
          const Index x_column = column * window_.stride[1] + j * window_.dilation[1] - window_.pad_before[1];
          if (x_row >= 0 && x_row < x_[2] && x_column >= 0 && x_column < x_[3])
            sum += *filter * sample[(channel * x_[2] + x_row) * x_[3] + x_column];
        }
      }
    }
    return sum;
  }

  Window window_;
  Shape x_;
  Shape y_;
};

Offer make_convolution(const Node& node, Device& /*device*/) {
  if (node.inputs[0].rank() != 4) return decline("it takes two spatial axes");
  if (node.as<Conv>()->groups != 1) return decline("grouped convolution");
  return accept<Convolution>(node);
}

std::unique_ptr<Device> open_device(const DeviceOptions& options) {
  if (options.precision != Precision::fp32)
    throw Error(Fault::backend, "the example backend computes in fp32 only");
  return std::make_unique<ExampleDevice>();
}

}  // namespace

void register_device(Registry& registry) {
  // Below zero, `auto` never takes it.
  registry.backends.add(
      "example",
      {.priority = -1, .list = [] { return std::vector<std::string>{name}; }, .open = open_device});
  registry.kernels.push_back({.backend = "example", .op = "conv", .make = make_convolution});
}

}  // namespace example
