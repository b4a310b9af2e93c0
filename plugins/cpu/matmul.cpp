#include "conv/filters.hpp"
#include "kernels.hpp"
#include "shares.hpp"
#include "simd/dots.hpp"
#include "simd/product.hpp"
#include "walk.hpp"

namespace lamina::cpu {
namespace {

/// An operand as the product sees it, after any transposition.
struct Matrix {
  Index row_step;
  Index column_step;

  Matrix(const Value& value, bool transposed)
      : row_step(transposed ? 1 : value.shape.back()), column_step(transposed ? value.shape.back() : 1) {}
};

/// The three matrices of one product in a batch.
struct Operands {
  const float* a = nullptr;
  const float* b = nullptr;
  float* c = nullptr;
};

class MatmulKernel final : public Kernel {
 public:
  MatmulKernel(const Node& node, const CpuDevice& device)
      : device_(&device),
        simd_(products_for(device.simd().set)),
        a_(node.inputs[0], node.as<Matmul>()->transpose_a),
        b_(node.inputs[1], node.as<Matmul>()->transpose_b),
        rows_(node.outputs[0].shape.rbegin()[1]),
        columns_(node.outputs[0].shape.back()),
        depth_(multiply_adds(node) / node.outputs[0].size()),
        batch_(node.outputs[0].size() / (rows_ * columns_)),
        // Reading an element of B takes about as long as using it for a vector's worth of rows.
        workers_(device.workers_for(multiply_adds(node) / std::min(rows_, simd_.lanes))) {}

  [[nodiscard]] std::string variant() const override { return as_dots() ? "dot products" : "panels"; }

  Resources prepare(const Node& node) override {
    const std::array operands = {node.inputs[0], node.inputs[1], node.outputs[0]};
    std::vector<Walk<3>::Loop> loops(operands[2].rank() - 2);
    for (std::size_t axis = 0; axis < loops.size(); ++axis) {
      loops[axis].extent = operands[2].shape[axis];
      for (std::size_t i = 0; i < operands.size(); ++i) {
        loops[axis].strides[i] = operands[i].shape[axis] == 1 ? 0 : strides(operands[i])[axis];
      }
    }
    matrices_ = Walk<3>(loops);
    if (as_dots()) return {};

    slice_ = {.rows = spaced(std::min(depth_, slice_terms), b_.row_step),
              .column_stride = b_.column_step,
              .columns = columns_,
              .panel = simd_.panel_for(columns_),
              .set = device_->simd().set};
    a_rows_ = spaced(rows_, a_.row_step);
    c_rows_ = spaced(rows_, columns_);
    return {.workspace_bytes = bytes_of(workers_ * slice_.panel_floats())};
  }

  void run(const Arguments& arguments) override {
    device_->parallel(workers_, [&](Index worker) {
      if (as_dots()) {
        for_each_share(batch_, columns_, worker, workers_,
                       [&](Index matrix, Range columns) { take_dots(operands(arguments, matrix), columns); });
        return;
      }
      float* packed = arguments.workspace.data<float>() + worker * slice_.panel_floats();
      const Index panels = slice_.panels();
      for_each_share(batch_ * panels, rows_, worker, workers_, [&](Index piece, Range rows) {
        multiply_panel(operands(arguments, piece / panels), piece % panels, rows, packed);
      });
    });
  }

 private:
  /// So many rows of a panel of B are packed at a time.
  static constexpr Index slice_terms = 256;

  /// Where the sum runs along both operands' memory, as in a dense layer, few rows do not repay packing B.
  [[nodiscard]] bool as_dots() const {
    return a_.column_step == 1 && b_.row_step == 1 && depth_ >= 8 * rows_ && rows_ <= 64;
  }

  [[nodiscard]] Operands operands(const Arguments& arguments, Index matrix) const {
    Operands found;
    matrices_.for_each_run({matrix, matrix + 1}, [&](const auto& offsets, Index /*done*/, Index /*length*/) {
      found = {arguments.inputs[0].data<float>() + offsets[0], arguments.inputs[1].data<float>() + offsets[1],
               arguments.outputs[0].data<float>() + offsets[2]};
    });
    return found;
  }

  void take_dots(const Operands& at, Range columns) const {
    dots_for(device_->simd().set)({.rows = rows_,
                                   .columns = columns.size(),
                                   .depth = depth_,
                                   .a = at.a,
                                   .b = at.b + columns.begin * depth_,
                                   .c = at.c + columns.begin,
                                   .c_step = columns_});
  }

  void multiply_panel(const Operands& at, Index panel, Range rows, float* packed) const {
    static constexpr std::array<Index, 1> one_run = {0};
    const Index first_column = panel * slice_.panel;
    const Index columns = std::min(slice_.panel, columns_ - first_column);
    const bool in_place = b_.column_step == 1 && columns % simd_.lanes == 0 && rows.size() <= simd_.tile_rows;
    for (Index term = 0; term < depth_; term += slice_terms) {
      const Index depth = std::min(slice_terms, depth_ - term);
      const float* b = at.b + term * b_.row_step;
      if (!in_place) slice_.gather(b, panel, {0, depth}, packed);
      simd_.multiply({.columns = columns,
                      .panel = slice_.panel,
                      .a = at.a + term * a_.column_step,
                      .a_rows = std::span(a_rows_).subspan(rows.begin, rows.size()),
                      .a_runs = one_run,
                      .depth = depth,
                      .a_step = a_.column_step,
                      .b = in_place ? b + first_column : packed,
                      .b_step = in_place ? b_.row_step : slice_.panel,
                      .c = at.c + first_column,
                      .c_rows = &c_rows_[rows.begin],
                      .accumulate = term > 0});
    }
  }

  const CpuDevice* device_;
  Products simd_;
  Matrix a_;
  Matrix b_;
  Index rows_;
  Index columns_;
  Index depth_;
  Index batch_;
  int workers_;
  Walk<3> matrices_;
  FilterMatrix slice_;  ///< Of B.
  std::vector<Index> a_rows_;
  std::vector<Index> c_rows_;
};

}  // namespace

Offer make_matmul(const Node& node, const CpuDevice& device) { return accept<MatmulKernel>(node, device); }

}  // namespace lamina::cpu
