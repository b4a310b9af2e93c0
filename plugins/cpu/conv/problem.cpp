#include "conv/problem.hpp"

namespace lamina::cpu {
namespace {

class Packer final : public Kernel {
 public:
  explicit Packer(std::function<void(const float*, float*)> pack) : pack_(std::move(pack)) {}

  [[nodiscard]] std::string variant() const override { return "pack filters"; }

  void run(const Arguments& arguments) override {
    pack_(arguments.inputs[0].data<float>(), arguments.outputs[0].data<float>());
  }

 private:
  std::function<void(const float*, float*)> pack_;
};

/// Halving an activation pays once it outgrows the cores' own caches. Only its shape counts, so that the
/// kernel that writes it and those that read it agree.
bool is_stored_in_bf16(const Value& activation, const CpuDevice& device) {
  constexpr Index fewest_elements = Index{1} << 20;
  return device.precision() == Precision::bf16 && activation.size() >= fewest_elements &&
         activation.size() > activation.shape[0] * activation.shape[1];
}

}  // namespace

ConvProblem::ConvProblem(const Node& node) : backward(find_part<Conv>(node) == nullptr) {
  if (const Node* part = find_part<ConvWeightGrad>(node)) {
    conv = part->as<ConvWeightGrad>()->conv;
    gives_weight_grad = true;
    x = part->inputs[0];
    data = part->inputs[1];
    weight_grad = part->outputs[0];
    result_shape = part->inputs[0].shape;
  }
  if (const Node* part = backward ? find_part<ConvInputGrad>(node) : find_part<Conv>(node)) {
    conv = backward ? part->as<ConvInputGrad>()->conv : *part->as<Conv>();
    data = part->inputs[0];
    gives_result = true;
    weights = part->inputs[1];
    result = part->outputs[0];
    result_shape = part->outputs[0].shape;
  }
}

ConvKernel::ConvKernel(const Node& node, const CpuDevice& device)
    : device_(&device), simd_(products_for(device.simd().set)), problem_(node) {}

std::optional<Layout> ConvKernel::layout(const Value& operand) const {
  const bool is_filter = operand == problem_.weights || operand == problem_.weight_grad;
  const bool is_activation =
      operand == problem_.data || (operand.rank() == problem_.data.rank() && !is_filter);
  if (!is_activation) return Layout::plain();
  Layout layout = Layout::channels_last();
  if (is_stored_in_bf16(operand, *device_)) layout.encoding = Encoding::bf16;
  return layout;
}

bool can_be_packed(const Value& weights, const Node& node) {
  Index readers = 0;
  for (const Node& part : parts_of(node)) readers += std::ranges::count(part.inputs, weights);
  return node.as<Fused>() == nullptr || (readers == 1 && std::ranges::count(node.inputs, weights) == 1);
}

Packing pack_weights(const Node& node, const Value& weights, Index floats,
                     std::function<void(const float*, float*)> pack) {
  const std::size_t input = node.as<Fused>() != nullptr ? position_of(weights, node.inputs) : 1;
  return {input, bytes_of(floats), std::make_unique<Packer>(std::move(pack))};
}

}  // namespace lamina::cpu
