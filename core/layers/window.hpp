#pragma once

#include <lamina/layer.hpp>

namespace lamina {

/// The `kernel`, `stride`, `dilation` and `padding` of a convolution or a pool, which are read before
/// the number of spatial axes is known.
class WindowOptions {
 public:
  enum class DefaultStride : std::uint8_t { one, kernel };

  WindowOptions(Options& options, DefaultStride default_stride);

  [[nodiscard]] Window over(const Value& x) const;
  [[nodiscard]] bool same() const { return rule_ == "same"; }
  /// Whether the padding depends on the input's size, as TensorFlow's does.
  [[nodiscard]] bool fits_input() const { return rule_.starts_with("same_"); }

 private:
  Shape kernel_;
  Shape stride_;
  Shape dilation_;
  Shape padding_ = {0};
  std::string rule_;  ///< Empty if the padding is in numbers.
};

}  // namespace lamina
