#include <limits>

#include <cblas.h>
#include <omp.h>

#include "kernels.hpp"
#include "walk.hpp"

namespace lamina::cpu {
namespace {

/// An operand as the product sees it, after any transposition.
struct Matrix {
  bool transposed;
  Index stored_columns;

  [[nodiscard]] Index offset(Index row, Index column) const {
    return transposed ? column * stored_columns + row : row * stored_columns + column;
  }
  [[nodiscard]] CBLAS_TRANSPOSE form() const { return transposed ? CblasTrans : CblasNoTrans; }
};

blasint narrow(Index value) { return static_cast<blasint>(value); }

/// Keeps OpenBLAS on this thread while it lives. The OpenMP build follows the calling thread's OpenMP
/// setting. Its own setter would change the whole program's, and frees buffers without a lock.
class SerialOpenBlas {
 public:
  SerialOpenBlas() {
    [[maybe_unused]] static const bool pool_is_set = [] {
      if (openblas_get_parallel() == OPENBLAS_THREAD) openblas_set_num_threads(1);
      return true;
    }();
    omp_set_num_threads(1);
  }
  SerialOpenBlas(const SerialOpenBlas&) = delete;
  SerialOpenBlas& operator=(const SerialOpenBlas&) = delete;
  ~SerialOpenBlas() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

/// Splits the product among the plugin's own threads and runs OpenBLAS on one thread in each, so that
/// the two never compete for cores, whichever build of OpenBLAS is installed.
class MatmulKernel final : public Kernel {
 public:
  MatmulKernel(const Node& node, const CpuDevice& device)
      : device_(&device),
        a_{node.as<Matmul>()->transpose_a, node.inputs[0].shape.back()},
        b_{node.as<Matmul>()->transpose_b, node.inputs[1].shape.back()},
        rows_(node.outputs[0].shape.rbegin()[1]),
        columns_(node.outputs[0].shape.back()),
        depth_(multiply_adds(node) / node.outputs[0].size()),
        batch_(node.outputs[0].size() / (rows_ * columns_)),
        workers_(device.workers_for(multiply_adds(node) / device.simd().lanes)) {
    const std::array operands = {node.inputs[0], node.inputs[1], node.outputs[0]};
    std::vector<Walk<3>::Loop> loops(operands[2].rank() - 2);
    for (std::size_t axis = 0; axis < loops.size(); ++axis) {
      loops[axis].extent = operands[2].shape[axis];
      for (std::size_t i = 0; i < operands.size(); ++i) {
        loops[axis].strides[i] = operands[i].shape[axis] == 1 ? 0 : strides(operands[i])[axis];
      }
    }
    matrices_ = Walk<3>(loops);
  }

  [[nodiscard]] std::string variant() const override { return "openblas"; }

  void run(const Arguments& arguments) override {
    device_->parallel(workers_, [&](Index worker) {
      const SerialOpenBlas serial;
      Range batch{0, batch_};
      Range rows{0, rows_};
      Range columns{0, columns_};
      Range& longer = rows_ > columns_ ? rows : columns;
      Range& shared = batch_ >= workers_ ? batch : longer;
      shared = shared.share(worker, workers_);
      if (shared.size() == 0) return;
      matrices_.for_each_run(batch, [&](auto offsets, Index /*done*/, Index length) {
        for (Index matrix = 0; matrix < length; ++matrix) {
          multiply(arguments, offsets, rows, columns);
          std::ranges::transform(offsets, matrices_.steps(), offsets.begin(), std::plus{});
        }
      });
    });
  }

 private:
  void multiply(const Arguments& arguments, const Walk<3>::Offsets& offsets, Range rows,
                Range columns) const {
    const float* a = arguments.inputs[0].data<float>() + offsets[0] + a_.offset(rows.begin, 0);
    const float* b = arguments.inputs[1].data<float>() + offsets[1] + b_.offset(0, columns.begin);
    float* c = arguments.outputs[0].data<float>() + offsets[2] + rows.begin * columns_ + columns.begin;
    cblas_sgemm(CblasRowMajor, a_.form(), b_.form(), narrow(rows.size()), narrow(columns.size()),
                narrow(depth_), 1, a, narrow(a_.stored_columns), b, narrow(b_.stored_columns), 0, c,
                narrow(columns_));
  }

  const CpuDevice* device_;
  Matrix a_;
  Matrix b_;
  Index rows_;
  Index columns_;
  Index depth_;
  Index batch_;
  int workers_;
  Walk<3> matrices_;
};

}  // namespace

Offer make_matmul(const Node& node, const CpuDevice& device) {
  for (const Value& input : node.inputs) {
    if (std::ranges::max(input.shape) > std::numeric_limits<blasint>::max()) {
      return decline("a matrix is too large for OpenBLAS to index");
    }
  }
  return accept<MatmulKernel>(node, device);
}

}  // namespace lamina::cpu
