#include <limits>

#include "cudnn/engines.hpp"
#include "cudnn/operations.hpp"
#include "library_kernels.hpp"

namespace lamina::cuda {
namespace {

class ConvolutionKernel final : public Kernel {
 public:
  ConvolutionKernel(const Node& node, const ConvProblem& problem, Engines& engines, CudaDevice& device)
      : device_(&device), engines_(&engines), fused_(node.as<Fused>() != nullptr) {
    for (const auto& [role, value] : problem.tensors) {
      ids_.push_back(id_of(role));
      places_.push_back(position_of(value, node.inputs));
    }
  }

  [[nodiscard]] std::string variant() const override { return fused_ ? "cudnn with epilogue" : "cudnn"; }

  /// Weights too: the core converts them once for the forward pass and the input gradient together, and
  /// for inference only when they change.
  [[nodiscard]] std::optional<Layout> layout(const Value& /*operand*/) const override {
    return device_->activation_layout();
  }

  Resources prepare(const Node& /*node*/) override {
    return {.workspace_bytes = engines_->workspace_bytes()};
  }

  void run(const Arguments& arguments) override {
    device_->start_kernel(arguments);
    std::vector<void*> pointers;
    pointers.reserve(places_.size());
    for (const std::size_t place : places_) {
      pointers.push_back(
          pointer_to(place < arguments.inputs.size() ? arguments.inputs[place] : arguments.outputs[0]));
    }
    engines_->run(Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids_)
                      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers)
                      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, pointer_to(arguments.workspace))
                      .finalize());
  }

 private:
  CudaDevice* device_;
  Engines* engines_;
  bool fused_;
  std::vector<std::int64_t> ids_;
  std::vector<std::size_t> places_;  ///< Of each id's tensor among the inputs; the output comes after them.
};

/// cuDNN proposes engines for almost any window, but its documentation promises nothing about these.
bool is_unusual(const Window& window) {
  constexpr Index longest_step = 64;
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const Index reach = (window.kernel[axis] - 1) * window.dilation[axis];
    if (std::max(window.pad_before[axis], window.pad_after[axis]) > reach) return true;
    if (std::max(window.stride[axis], window.dilation[axis]) > longest_step) return true;
  }
  return false;
}

}  // namespace

Offer make_convolution(const Node& node, CudaDevice& device) {
  if (!device.allows_cudnn()) return decline("cuDNN is off: see LAMINA_CUDNN");
  const std::optional<ConvProblem> problem = ConvProblem::of(node);
  if (!problem) return decline("cuDNN fuses only a bias, a residual and a ReLU after a convolution");
  if (problem->relu && device.training())
    return decline("cuDNN's ReLU may turn a NaN into 0, and so hide divergence");
  if (is_unusual(problem->window))
    return decline("cuDNN is not given padding wider than the window, or steps above 64");
  for (const auto& [role, value] : problem->tensors) {
    if (value.size() == 0 || value.size() > std::numeric_limits<int>::max()) {
      return decline("cuDNN takes tensors of 1 to 2^31 - 1 elements");
    }
  }
  Engines& engines = device.session<CudnnSession>().engines_for(*problem, multiply_adds(node));
  if (engines.empty()) return decline("cuDNN has no deterministic engine for it at this precision");
  return accept<ConvolutionKernel>(node, *problem, engines, device);
}

}  // namespace lamina::cuda
