// Copies planes of elements: rows, transpositions, and a few runs woven together or pulled apart.

namespace lamina::cpu::HWY_NAMESPACE {

/// As many as are woven together by a routine of their own, rather than as part of a square.
inline constexpr Index most_woven = 4;

template <class From, class To>
struct Plane {
  struct Axis {
    Index extent;
    Index from;
    Index to;
  };

  const From* source;
  To* target;
  Axis inner;  ///< The one along which the target is written in order, if either is.
  Axis outer;
};

template <class From, class To>
HWY_INLINE void move_element(const From* from, To* to) {
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(to, from, sizeof(To));
  } else if constexpr (std::is_same_v<From, float>) {
    *to = to_bf16(*from);
  } else {
    *to = from_bf16(*from);
  }
}

template <class From, class To>
void move_singly(Plane<From, To> plane) {
  if (plane.inner.extent < std::min<Index>(plane.outer.extent, 8)) std::swap(plane.inner, plane.outer);
  const auto [source, target, inner, outer] = plane;
  for (Index run = 0; run < outer.extent; ++run) {
#pragma GCC unroll 4
    for (Index i = 0; i < inner.extent; ++i)
      move_element(source + run * outer.from + i * inner.from, target + run * outer.to + i * inner.to);
  }
}

template <class From, class To>
void move_rows(Plane<From, To> plane) {
  auto [source, target, inner, outer] = plane;
  const Index rest = inner.extent % lanes;
  const Index whole = inner.extent - rest;
  for (Index run = 0; run < outer.extent; ++run, source += outer.from, target += outer.to) {
    if constexpr (std::is_same_v<From, std::uint16_t> && std::is_same_v<To, std::uint16_t>) {
      for (Index i = 0; i < whole; i += lanes)
        hn::StoreU(hn::LoadU(Halves(), source + i), Halves(), target + i);
      if (rest > 0) store_lanes(load_lanes(Halves(), source + whole, rest), Halves(), target + whole, rest);
    } else {
      for (Index i = 0; i < whole; i += lanes) store(load(source + i), target + i);
      if (rest > 0) store(load(source + whole, rest), target + whole, rest);
    }
  }
}

template <class From, class To>
void fill_rows(Plane<From, To> plane) {
  auto [source, target, inner, outer] = plane;
  for (Index run = 0; run < outer.extent; ++run, source += outer.from, target += outer.to) {
    float element = 0;
    move_element(source, &element);
    for (Index i = 0; i < inner.extent; i += lanes)
      store(all(element), target + i, std::min(lanes, inner.extent - i));
  }
}

#if HWY_TARGET != HWY_SCALAR

/// Deals the elements of consecutive vectors out among as many, a power of two. For `lanes` it transposes.
template <std::size_t Count>
HWY_INLINE void deal(Vectors<Count>& v) {
#pragma GCC unroll 4
  for (std::size_t piles = 1; piles < Count; piles *= 2) {
    const Vectors<Count> before = v;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count / 2; ++i) {
      v[i] = hn::ConcatEven(Floats(), before[2 * i + 1], before[2 * i]);
      v[i + Count / 2] = hn::ConcatOdd(Floats(), before[2 * i + 1], before[2 * i]);
    }
  }
}

template <class From, class To>
HWY_INLINE void transpose_square(const From* source, Index from, Index rows, To* target, Index to,
                                 Index columns) {
  Vectors<lanes> v;
#pragma GCC unroll 16
  for (Index row = 0; row < lanes; ++row) v[row] = row < rows ? load(source + row * from, columns) : zero();
  deal(v);
#pragma GCC unroll 16
  for (Index column = 0; column < lanes; ++column) {
    if (column < columns) store(v[column], target + column * to, rows);
  }
}

/// Goes along the longer axis once, so that each side is a few streams in order.
template <class From, class To>
void transpose(Plane<From, To> plane) {
  constexpr Index band = 4 * line_floats;
  const auto [source, target, inner, outer] = plane;
  for (Index first = 0; first < inner.extent; first += band) {
    for (Index column = 0; column < outer.extent; column += lanes) {
      for (Index row = first; row < std::min(first + band, inner.extent); row += lanes) {
        transpose_square(source + row * inner.from + column, inner.from, std::min(lanes, inner.extent - row),
                         target + column * outer.to + row, outer.to, std::min(lanes, outer.extent - column));
      }
    }
  }
}

/// `Count` runs of the source become one of the target.
template <Index Count, class From, class To>
void weave(Plane<From, To> plane) {
  const auto [source, target, inner, outer] = plane;
  for (Index at = 0; at < outer.extent; at += lanes) {
    const Index length = std::min(lanes, outer.extent - at);
    Vectors<Count> v;
    for (Index i = 0; i < Count; ++i) v[i] = load(source + i * inner.from + at, length);
    alignas(line_bytes) std::array<float, Count * lanes> woven;
    if constexpr (Count == 2) hn::StoreInterleaved2(v[0], v[1], Floats(), woven.data());
    if constexpr (Count == 3) hn::StoreInterleaved3(v[0], v[1], v[2], Floats(), woven.data());
    if constexpr (Count == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], Floats(), woven.data());
    for (Index i = 0; i < Count; ++i) {
      const Index left = length * Count - i * lanes;
      if (left > 0) store(load(&woven[i * lanes]), target + at * Count + i * lanes, std::min(lanes, left));
    }
  }
}

/// Each run of the target takes every `Count`th element. Runs that share the source's vectors go together.
template <Index Count, class From, class To>
void unweave(Plane<From, To> plane) {
  const auto [source, target, inner, outer] = plane;
  const Index together = outer.from == 1 && outer.extent <= Count ? outer.extent : 1;
  for (Index run = 0; run < outer.extent; run += together) {
    for (Index at = 0; at < inner.extent; at += lanes) {
      const Index length = std::min(lanes, inner.extent - at);
      Vectors<Count> v;
      for (Index i = 0; i < Count; ++i) {
        const Index left = (length - 1) * Count + together - i * lanes;
        v[i] = left > 0 ? load(source + run * outer.from + at * Count + i * lanes, std::min(lanes, left))
                        : zero();
      }
      if constexpr (Count == 3) {
        alignas(line_bytes) std::array<float, Count * lanes> woven;
        for (Index i = 0; i < Count; ++i) store(v[i], &woven[i * lanes]);
        hn::LoadInterleaved3(Floats(), woven.data(), v[0], v[1], v[2]);
      } else {
        deal(v);
      }
      for (Index i = 0; i < Count; ++i) {
        if (i < together) store(v[i], target + (run + i) * outer.to + at, length);
      }
    }
  }
}

/// For a target that is written in order from a source that is not. False if no routine suits.
template <class From, class To>
bool rearrange(const Plane<From, To>& plane) {
  static constexpr std::array weavers = {weave<2, From, To>, weave<3, From, To>, weave<4, From, To>};
  static constexpr std::array unweavers = {unweave<2, From, To>, unweave<3, From, To>, unweave<4, From, To>};
  const auto& [source, target, inner, outer] = plane;
  if (outer.from == 1 && inner.extent >= 2 && inner.extent <= most_woven && outer.to == inner.extent) {
    weavers.at(inner.extent - 2)(plane);
  } else if (inner.from >= 2 && inner.from <= most_woven) {
    unweavers.at(inner.from - 2)(plane);
  } else if (outer.from == 1 && std::min(inner.extent, outer.extent) >= most_woven) {
    transpose(plane);
  } else {
    return false;
  }
  return true;
}

#else

template <class From, class To>
bool rearrange(const Plane<From, To>& /*plane*/) {
  return false;
}

#endif

template <class From, class To>
void move_plane_as(const Runs<const std::byte>& source, const Runs<std::byte>& target, Index length,
                   Index runs) {
  Plane<From, To> plane{reinterpret_cast<const From*>(source.data) + source.offset,
                        reinterpret_cast<To*>(target.data) + target.offset,
                        {length, source.step, target.step},
                        {runs, source.pitch, target.pitch}};
  if (runs > 1 && (length == 1 || (target.step != 1 && target.pitch == 1)))
    std::swap(plane.inner, plane.outer);
  if (plane.inner.to == 1 && plane.inner.from == 1) {
    move_rows(plane);
  } else if (plane.inner.to == 1 && plane.inner.from == 0) {
    fill_rows(plane);
  } else if (plane.inner.to != 1 || !rearrange(plane)) {
    move_singly(plane);
  }
}

inline void move_plane(const Runs<const std::byte>& source, const Runs<std::byte>& target, Index length,
                       Index runs) {
  using Half = std::uint16_t;
  static constexpr std::array movers = {move_plane_as<float, float>, move_plane_as<float, Half>,
                                        move_plane_as<Half, float>, move_plane_as<Half, Half>};
  movers.at((source.dtype == DType::bf16 ? 2 : 0) + (target.dtype == DType::bf16 ? 1 : 0))(source, target,
                                                                                           length, runs);
}

}  // namespace lamina::cpu::HWY_NAMESPACE
