#pragma once

#include <lamina/layer.hpp>

namespace lamina {

inline constexpr Range padding_range{.low = 0, .high = extent_range.high};
inline constexpr Range axis_range{.low = -64, .high = 64};

/// How many axes follow batch and channels. Throws unless there are 1 to 3.
[[nodiscard]] std::size_t spatial_axes(const Value& x);

/// The option's values, with a lone one repeated for each axis.
[[nodiscard]] Shape for_each_axis(const Shape& values, std::size_t axes, std::string_view option);

/// What a `padding` option adds before and after each spatial axis. It has one number, one for each axis, or
/// all those before and then all those after.
[[nodiscard]] std::pair<Shape, Shape> padding_sides(const Shape& padding, std::size_t axes);

/// A [C] tensor as [1, C, 1, ...], so that it broadcasts over `x`.
Value along_channels(Graph& graph, const Value& per_channel, const Value& x);

/// Every axis of `x` from `first` on.
[[nodiscard]] std::vector<int> axes_from(int first, const Value& x);

/// Axes of `x`, of which a negative one counts from the end. Throws for one that it lacks, or has twice.
[[nodiscard]] std::vector<int> axes_of(const Shape& given, const Value& x);

/// The extent of axis 1. Throws if there is none.
[[nodiscard]] Index channels_of(const Value& x);

struct Stretch {
  Index first = 0;
  Index count = 0;
};

/// What `[start:stop:step]` takes from a Python list of this length.
[[nodiscard]] Stretch python_slice(Index extent, std::optional<Index> start, std::optional<Index> stop,
                                   Index step);

/// An `axis` option, which defaults to the channels. A negative one counts from the end.
class AxisOption {
 public:
  explicit AxisOption(Options& options)
      : axis_(options.get_or("axis", 1)), any_axis_(options.get_or("any_axis", false)) {}

  /// Throws for the batch axis, unless `any_axis` allows it, and for one that `x` lacks.
  [[nodiscard]] int of(const Value& x) const;

 private:
  int axis_;
  bool any_axis_;
};

}  // namespace lamina
