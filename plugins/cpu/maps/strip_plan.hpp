#pragma once

#include <lamina/ops.hpp>

#include "maps/strip_code.hpp"
#include "simd/simd.hpp"
#include "walk.hpp"

namespace lamina::cpu {

/// What one of a strip program's slots stands for.
struct Slot {
  enum class Content : std::uint8_t {
    input,     ///< The kernel's input `argument`.
    output,    ///< The kernel's output `argument`.
    local,     ///< The buffer that the kernel passes with each range.
    constant,  ///< `constant`.
    position,  ///< The walk's own offset: a coordinate, or as a word the element's index.
  };
  enum class Access : std::uint8_t {
    direct,    ///< It lies in the order of the sweep, and is used where it lies.
    periodic,  ///< It repeats over a long span of the sweep, so one row of it is kept.
    staged,    ///< Each strip of it passes through a buffer.
  };

  Content content = Content::input;
  Access access = Access::staged;
  std::size_t argument = 0;
  float constant = 0;
  DType dtype = DType::f32;  ///< As it is stored.
  bool written = false;
  bool bypasses_caches = false;
  Reducer reducer = Reducer::none;
  Index size = 0;  ///< Of a reduced output.
  /// Its offset at each turn of the sweep and, for an arg-maximum, the index among the reduced axes.
  Walk<2> walk;

  // If it is periodic:
  Index period = 1;
  Index span = 0;  ///< Its row changes after this many elements, or never if this is zero.
  Motion motion = Motion::streamed;
};

/// How a map is swept.
struct Sweep {
  Layout order;
  /// Every range starts at a multiple of this many elements. Zero leaves the choice to the plan.
  Index granule = 0;
  /// The value that the kernel passes in, or takes out, through a buffer of its own.
  std::optional<Value> local_input;
  std::optional<Value> local_output;
};

/// A map, as steps on strips.
struct StripPlan {
  std::vector<Slot> slots;
  StripCode code;
  RunStrip run = nullptr;
  Copier copier;
  Index unit = 1;               ///< Ranges start at multiples of this, as do the spans of periodic slots.
  Index period = block_floats;  ///< That of the cyclic slots.
  Index repeated_floats = 0;

  /// `outer` is the node whose arguments hold the map's tensors: the map itself, or a group with it in.
  StripPlan(const Node& map, const Node& outer, const Sweep& sweep, const Simd& simd);

  /// The length of a periodic slot's row.
  [[nodiscard]] Index row_floats(const Slot& slot) const {
    return slot.motion == Motion::cyclic ? period + block_floats : repeated_floats;
  }

 private:
  void find_periods(Index granule);
};

}  // namespace lamina::cpu
