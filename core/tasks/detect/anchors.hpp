#pragma once

#include <cmath>

#include <lamina/expr.hpp>
#include <lamina/options.hpp>

namespace lamina {

/// A slot's numbers in an anchor map: x, y, width, height and objectness. A logit for each class follows.
inline constexpr Index objectness_field = 4;
inline constexpr Index first_class_field = 5;

[[nodiscard]] inline double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

/// A typical box, in the input's pixels.
struct Anchor {
  double width = 0;
  double height = 0;
};

/// How one output of a Darknet detector holds boxes. It is [batch, anchors * (5 + classes), rows, columns],
/// and each anchor has a slot in each cell.
struct AnchorMap {
  std::vector<Anchor> anchors;
  double reach = 1;  ///< `scale_x_y`: a slot's centre ranges over this many cells, around its own.
  bool bounds_sizes =
      false;  ///< `new_coords`: a side is 4 sigmoid(t)^2 times the anchor's, and not exp(t) times.

  [[nodiscard]] Index classes(const Shape& output) const {
    return output[1] / std::ssize(anchors) - first_class_field;
  }

  // For numbers and for formulas alike.
  template <class T>
  [[nodiscard]] T offset_in_cell(const T& logit) const {
    return sigmoid(logit) * reach - (reach - 1) / 2;
  }
  template <class T>
  [[nodiscard]] T share_of_anchor(const T& logit) const {
    using std::exp, std::min;
    // No box is e^20 times its anchor, and the bound keeps areas finite in f32.
    return bounds_sizes ? sigmoid(logit) * sigmoid(logit) * 4 : exp(min(logit, T(20)));
  }
};

/// Reads `anchors`, `masks`, `scale_x_y` and `new_coords`: a map for each of the model's outputs.
[[nodiscard]] std::vector<AnchorMap> read_anchor_maps(Options& task);

}  // namespace lamina
