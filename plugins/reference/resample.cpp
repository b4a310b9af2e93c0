#include <algorithm>
#include <cmath>

#include "links.hpp"
#include "ops.hpp"

namespace lamina::reference {
namespace {

Links resample_links(const Resample& op, const Planes& planes) {
  return planes.join([&](std::size_t axis) {
    const auto last = static_cast<double>(planes.x_extents[axis] - 1);
    Links links;
    for (Index o = 0; o < planes.y_extents[axis]; ++o) {
      const double place = std::clamp(static_cast<double>(o) * op.scale[axis] + op.offset[axis], 0.0, last);
      const auto below = static_cast<Index>(std::floor(place));
      const auto above = static_cast<Index>(std::ceil(place));
      if (op.interpolation == Interpolation::linear && below != above) {
        const double fraction = place - std::floor(place);
        links.push_back({o, below, 1 - fraction});
        links.push_back({o, above, fraction});
      } else {
        links.push_back({o, op.interpolation == Interpolation::ceil ? above : below});
      }
    }
    return links;
  });
}

}  // namespace

void resample(const Node& node, const Arguments& arguments) {
  const Planes planes(node.inputs[0].shape, node.outputs[0].shape);
  mix(planes, resample_links(*node.as<Resample>(), planes), arguments.inputs[0].data<float>(),
      arguments.outputs[0].data<float>());
}

void resample_grad(const Node& node, const Arguments& arguments) {
  const Planes planes(node.outputs[0].shape, node.inputs[0].shape);
  spread(planes, resample_links(node.as<ResampleGrad>()->resample, planes), arguments.inputs[0].data<float>(),
         arguments.outputs[0].data<float>());
}

}  // namespace lamina::reference
