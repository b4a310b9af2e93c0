#include <limits>
#include <utility>

#include <cublas_v2.h>
#include <fmt/core.h>

#include <lamina/error.hpp>

#include "library_kernels.hpp"

namespace lamina::cuda {
namespace {

struct Cublas {
  /// The header overloads this name for C++, so its type cannot be taken from there.
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, long long, const void*,
                              cudaDataType, int, long long, const void*, void*, cudaDataType, int, long long,
                              int, cublasComputeType_t, cublasGemmAlgo_t);
  static_assert(std::is_same_v<decltype(static_cast<Gemm*>(::cublasGemmStridedBatchedEx)), Gemm*>);

  Library library{"cuBLAS", fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR)};
  on_demand::Function<Gemm, Failure> cublasGemmStridedBatchedEx{library, "cublasGemmStridedBatchedEx"};
  LAMINA_FUNCTION(cublasCreate);
  LAMINA_FUNCTION(cublasDestroy);
  LAMINA_FUNCTION(cublasGetStatusString);
  LAMINA_FUNCTION(cublasSetStream);
  LAMINA_FUNCTION(cublasSetWorkspace);
};

const Cublas& cublas() {
  static const Cublas loaded;
  return loaded;
}

}  // namespace

template <>
[[noreturn]] void fail(const char* call, cublasStatus_t status) {
  const std::string message =
      fmt::format("{} failed: {}", call, cublas().cublasGetStatusString.unchecked(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  throw Error(Fault::backend, message);
}

namespace {

/// What NVIDIA recommends for Hopper and later.
constexpr Index workspace_bytes = Index{32} << 20;

/// A handle with a workspace of its own: cuBLAS then allocates nothing during a capture, and always chooses
/// the same algorithm.
class CublasSession {
 public:
  explicit CublasSession(const CudaDevice& device) : workspace_(device.context(), workspace_bytes) {
    device.context().enter();
    cublasHandle_t handle = nullptr;
    cublas().cublasCreate(&handle);
    handle_ = device.context().own(handle, cublas().cublasDestroy);
    // In this order, as setting the stream resets the workspace.
    cublas().cublasSetStream(handle, device.stream());
    cublas().cublasSetWorkspace(handle, pointer_to({&workspace_}), workspace_bytes);
  }

  [[nodiscard]] cublasHandle_t handle() const { return handle_.get(); }
  [[nodiscard]] BufferView workspace() { return {&workspace_, 0, workspace_bytes}; }

 private:
  DeviceBuffer workspace_;
  Owned<cublasHandle_t> handle_;
};

/// All of these sum in fp32. The first uses no tensor cores, given a handle's default math mode.
cublasComputeType_t compute_type(Precision precision) {
  switch (precision) {
    case Precision::tf32:
      return CUBLAS_COMPUTE_32F_FAST_TF32;
    case Precision::bf16:
      return CUBLAS_COMPUTE_32F_FAST_16BF;
    case Precision::fp16:
      return CUBLAS_COMPUTE_32F_FAST_16F;
    default:
      return CUBLAS_COMPUTE_32F;
  }
}

/// A stack of row-major matrices, as it is stored.
struct Matrices {
  explicit Matrices(const Value& value)
      : rows(value.shape.rbegin()[1]), columns(value.shape.back()), count(value.size() / (rows * columns)) {}

  [[nodiscard]] Index stride() const { return rows * columns; }
  /// Sees the same bytes as one tall matrix.
  void fold() { rows *= std::exchange(count, 1); }

  Index rows;
  Index columns;
  Index count;
};

int narrow(Index value) { return static_cast<int>(value); }

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

class MatmulKernel final : public Kernel {
 public:
  MatmulKernel(Matmul op, Matrices a, Matrices b, Matrices c, CudaDevice& device)
      : device_(&device), session_(&device.session<CublasSession>()), op_(op), a_(a), b_(b), c_(c) {}

  [[nodiscard]] std::string variant() const override { return "cublas"; }

  /// cuBLAS is column-major, and so sees each matrix transposed: it is asked for B' A' = C'.
  void run(const Arguments& arguments) override {
    const float one = 1;
    const float zero = 0;
    device_->start_kernel({arguments.inputs, arguments.outputs, session_->workspace()});
    device_->context().enter();
    cublas().cublasGemmStridedBatchedEx(
        session_->handle(), operation(op_.transpose_b), operation(op_.transpose_a), narrow(c_.columns),
        narrow(c_.rows), narrow(op_.transpose_a ? a_.rows : a_.columns), &one,
        pointer_to(arguments.inputs[1]), CUDA_R_32F, narrow(b_.columns), b_.stride(),
        pointer_to(arguments.inputs[0]), CUDA_R_32F, narrow(a_.columns), a_.stride(), &zero,
        pointer_to(arguments.outputs[0]), CUDA_R_32F, narrow(c_.columns), c_.stride(), narrow(c_.count),
        compute_type(device_->precision()), CUBLAS_GEMM_DEFAULT);
  }

 private:
  CudaDevice* device_;
  CublasSession* session_;
  Matmul op_;
  Matrices a_;
  Matrices b_;
  Matrices c_;
};

}  // namespace

Offer make_matmul(const Node& node, CudaDevice& device) {
  for (const Value& operand : {node.outputs[0], node.inputs[0], node.inputs[1]}) {
    if (operand.size() == 0 || operand.size() > std::numeric_limits<int>::max()) {
      return decline("cuBLAS takes tensors of 1 to 2^31 - 1 elements");
    }
  }
  const Matmul op = *node.as<Matmul>();
  Matrices a(node.inputs[0]);
  const Matrices b(node.inputs[1]);
  Matrices c(node.outputs[0]);
  if (b.count == 1 && !op.transpose_a) {
    a.fold();
    c.fold();
  }
  if (a.count != c.count || b.count != c.count) {
    return decline("cuBLAS cannot broadcast, as its strides must not be zero");
  }
  return accept<MatmulKernel>(op, a, b, c, device);
}

}  // namespace lamina::cuda
