#include "ops.hpp"
#include "positions.hpp"

namespace lamina::reference {
namespace {

/// One matrix of an operand, as the product sees it.
class Matrix {
 public:
  Matrix(const Shape& shape, const BufferView& view, bool transposed, const Shape& batch_position)
      : rows_(shape[shape.size() - 2]), columns_(shape.back()), transposed_(transposed) {
    const Index matrix = broadcast_offset(std::span(shape).first(shape.size() - 2), batch_position);
    data_ = view.data<float>() + matrix * rows_ * columns_;
  }

  [[nodiscard]] Index rows() const { return transposed_ ? columns_ : rows_; }
  [[nodiscard]] Index columns() const { return transposed_ ? rows_ : columns_; }
  [[nodiscard]] double at(Index row, Index column) const {
    return transposed_ ? data_[column * columns_ + row] : data_[row * columns_ + column];
  }

 private:
  Index rows_;
  Index columns_;
  bool transposed_;
  const float* data_;
};

}  // namespace

void matmul(const Node& node, const Arguments& arguments) {
  const Matmul& op = *node.as<Matmul>();
  const Shape& shape = node.outputs[0].shape;
  auto* product = arguments.outputs[0].data<float>();
  for_each_position(Shape(shape.begin(), shape.end() - 2), [&](const Shape& batch_position) {
    const Matrix a(node.inputs[0].shape, arguments.inputs[0], op.transpose_a, batch_position);
    const Matrix b(node.inputs[1].shape, arguments.inputs[1], op.transpose_b, batch_position);
    for (Index m = 0; m < a.rows(); ++m) {
      for (Index n = 0; n < b.columns(); ++n) {
        double sum = 0;
        for (Index k = 0; k < a.columns(); ++k) sum += a.at(m, k) * b.at(k, n);
        *product++ = static_cast<float>(sum);
      }
    }
  });
}

}  // namespace lamina::reference
