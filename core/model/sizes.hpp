#pragma once

#include <lamina/setting.hpp>

#include "layers/formula.hpp"

// Any number among a layer's options may be a formula on the extents of earlier layers, as in
// "size(conv3, 2) * 2". It is worked out for each shape of batch.

namespace lamina {

[[nodiscard]] bool mentions_sizes(const Setting& options);

/// Puts what `replace` makes of each `size(LAYER, AXIS)` in its place. Its errors get the option's origin.
void replace_sizes(Setting& options, const std::function<Formula(const Formula&)>& replace);

/// A number, or else the formula's text.
[[nodiscard]] Setting setting_of(const Formula& formula);

}  // namespace lamina
