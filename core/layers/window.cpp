#include "layers/window.hpp"

#include "layers/shapes.hpp"

namespace lamina {

WindowOptions::WindowOptions(Options& options, DefaultStride default_stride)
    : kernel_(options.get<Shape>("kernel", extent_range)),
      stride_(options.get_or("stride", default_stride == DefaultStride::kernel ? kernel_ : Shape{1},
                             extent_range)),
      dilation_(options.get_or("dilation", Shape{1}, extent_range)) {
  const Setting* padding = options.raw("padding");
  if (padding == nullptr) return;
  if (padding->kind == Setting::Kind::scalar &&
      padding->text.find_first_of("0123456789") == std::string::npos) {
    rule_ = options.choice("padding", {"same", "same_lower", "same_upper", "valid"});
  } else {
    padding_ = options.get<Shape>("padding", padding_range);
  }
}

Window WindowOptions::over(const Value& x) const {
  const std::size_t axes = spatial_axes(x);
  Window window{.kernel = for_each_axis(kernel_, axes, "kernel"),
                .stride = for_each_axis(stride_, axes, "stride"),
                .dilation = for_each_axis(dilation_, axes, "dilation")};
  if (same() || fits_input()) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const Index unused = fits_input() ? (x.shape[axis + 2] - 1) % window.stride[axis] : 0;
      const Index total = std::max<Index>(window.dilation[axis] * (window.kernel[axis] - 1) - unused, 0);
      window.pad_before.push_back(rule_ == "same_lower" ? total - total / 2 : total / 2);
      window.pad_after.push_back(total - window.pad_before.back());
    }
  } else {
    std::tie(window.pad_before, window.pad_after) = padding_sides(padding_, axes);
  }
  return window;
}

}  // namespace lamina
