// Moves filters between tensors and panels, and rounds operands to pairs of bf16.

namespace lamina::cpu::HWY_NAMESPACE {

using Square = Vectors<lanes>;

/// Each round moves one bit of an element's position from its lane to its vector.
HWY_INLINE void transpose([[maybe_unused]] Square& square) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (Index round = 1; round < lanes; round *= 2) {
    const Square before = square;
#pragma GCC unroll 8
    for (Index i = 0; i < lanes / 2; ++i) {
      square[i] = hn::ConcatEven(Floats(), before[2 * i + 1], before[2 * i]);
      square[i + lanes / 2] = hn::ConcatOdd(Floats(), before[2 * i + 1], before[2 * i]);
    }
  }
#endif
}

/// Up to a vector's worth of rows that are neighbours in the tensor.
struct Neighbours {
  Index lowest = 0;  ///< The row that comes first in the tensor.
  Index step = 1;    ///< To the row after it there.
  Index count = 1;

  Neighbours(std::span<const Index> offsets, Index first) : lowest(first) {
    const Index most = std::min(lanes, std::ssize(offsets) - first);
    if (most > 1 && offsets[first + 1] < offsets[first]) step = -1;
    while (count < most && offsets[first + count] == offsets[first] + count * step) ++count;
    if (step < 0) lowest += count - 1;
  }
};

HWY_INLINE Index place_of(const PanelRows& rows, Index row) {
  return rows.places != nullptr ? rows.places[row] : row;
}

/// A panel takes short pieces from many places in a tensor, which the processor does not fetch ahead by
/// itself.
HWY_INLINE void fetch_row_ahead(const float* tensor, const PanelRows& rows, Index row) {
  constexpr Index rows_ahead = 12;
  const float* start = tensor + rows.offsets[std::min(row + rows_ahead, std::ssize(rows.offsets) - 1)];
  for (Index column = 0; column < rows.columns; column += line_floats) __builtin_prefetch(start + column);
}

HWY_INLINE void fetch_next_columns(const float* start, Index column_stride) {
#pragma GCC unroll 16
  for (Index i = lanes; i < 2 * lanes; ++i) __builtin_prefetch(start + i * column_stride, 0, 2);
}

struct FloatPanel {
  static HWY_INLINE void put(V value, Index place, Index panel, float* column) {
    store(value, column + place * panel);
  }
};

template <class Panel>
HWY_INLINE void gather_along_rows(const float* tensor, const PanelRows& rows, float* packed) {
  for (Index row = 0; row < std::ssize(rows.offsets); ++row) {
    fetch_row_ahead(tensor, rows, row);
    const float* source = tensor + rows.offsets[row];
    const Index place = place_of(rows, row);
    for (Index column = 0; column < rows.panel; column += lanes) {
      const Index count = std::min(lanes, rows.columns - column);
      Panel::put(count > 0 ? load(source + column, count) : zero(), place, rows.panel, packed + column);
    }
  }
}

template <class Panel>
void gather(const float* tensor, const PanelRows& given, float* packed) {
  const PanelRows rows = given;
  if (rows.column_stride == 1) {
    gather_along_rows<Panel>(tensor, rows, packed);
    return;
  }
  for (Index column = 0; column < rows.panel; column += lanes) {
    for (Index first = 0; first < std::ssize(rows.offsets);) {
      const Neighbours run(rows.offsets, first);
      const Index start = rows.offsets[run.lowest] + column * rows.column_stride;
      fetch_next_columns(tensor + start, rows.column_stride);
      Square square;
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i)
        square[i] =
            column + i < rows.columns ? load(tensor + start + i * rows.column_stride, run.count) : zero();
      transpose(square);
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) {
        if (i < run.count)
          Panel::put(square[i], place_of(rows, run.lowest + i * run.step), rows.panel, packed + column);
      }
      first += run.count;
    }
  }
}

HWY_INLINE void scatter_along_rows(const float* packed, const PanelRows& rows, float* tensor) {
  for (Index row = 0; row < std::ssize(rows.offsets); ++row) {
    const float* source = packed + place_of(rows, row) * rows.panel;
    fetch_row_ahead(tensor, rows, row);
    float* target = tensor + rows.offsets[row];
    for (Index column = 0; column < rows.columns; column += lanes)
      store(load(source + column), target + column, std::min(lanes, rows.columns - column));
  }
}

inline void scatter(const float* packed, const PanelRows& given, float* tensor) {
  const PanelRows rows = given;
  if (rows.column_stride == 1) {
    scatter_along_rows(packed, rows, tensor);
    return;
  }
  for (Index column = 0; column < rows.columns; column += lanes) {
    for (Index first = 0; first < std::ssize(rows.offsets);) {
      const Neighbours run(rows.offsets, first);
      float* target = tensor + rows.offsets[run.lowest] + column * rows.column_stride;
      fetch_next_columns(target, rows.column_stride);
      Square square;
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) {
        square[i] = i < run.count
                        ? load(packed + place_of(rows, run.lowest + i * run.step) * rows.panel + column)
                        : zero();
      }
      transpose(square);
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) {
        if (column + i < rows.columns) store(square[i], target + i * rows.column_stride, run.count);
      }
      first += run.count;
    }
  }
}

#if HWY_TARGET == HWY_AVX3
/// Rounds both vectors to bf16, end to end. See `Rounded` for why this is no intrinsic.
HWY_INLINE V end_to_end(V first, V second) {
  V pairs;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs.raw) : "v"(first.raw), "v"(second.raw));
  return pairs;
}

/// Rounds both vectors to bf16, and pairs them lane by lane.
HWY_INLINE V lane_by_lane(V first, V second) {
  const auto lane = hn::Iota(Words(), 0);
  const auto order = hn::Or(lane, hn::ShiftLeft<16>(lane + hn::Set(Words(), lanes)));
  return {_mm512_castsi512_ps(
      _mm512_permutexvar_epi16(order.raw, _mm512_castps_si512(end_to_end(first, second).raw)))};
}

struct PairPanel {
  static HWY_INLINE void put(V value, Index place, Index panel, float* column) {
    float* target = column + (place >> 1) * panel;
    store(place % 2 == 0 ? lane_by_lane(value, zero()) : hn::Or(load(target), lane_by_lane(zero(), value)),
          target);
  }
};

inline void pair_neighbours(const FloatRuns& runs) {
  const bool join = runs.width % 2 == 0;
  const Index count = join ? 1 : runs.count;
  const Index width = join ? runs.count * runs.width : runs.width;
  const Index whole = width / (2 * lanes) * lanes;
  const Index rest = width - 2 * whole;
  const float* source = runs.source;
  float* target = runs.target;
  for (Index run = 0; run < count; ++run, source += width, target += ceil_div(width, 2)) {
    for (Index i = 0; i < whole; i += lanes)
      store(end_to_end(load(source + 2 * i), load(source + 2 * i + lanes)), target + i);
    if (rest == 0) continue;
    const V first = load(source + 2 * whole, std::min(rest, lanes));
    const V second = rest > lanes ? load(source + 2 * whole + lanes, rest - lanes) : zero();
    store(end_to_end(first, second), target + whole, ceil_div(rest, 2));
  }
}

inline void pair_apart(const FloatRuns& runs, Index distance) {
  const auto [source, target, count, width] = runs;
  const Index rest = width % lanes;
  for (Index run = 0; run < count; ++run) {
    const float* from = source + 2 * run * width;
    float* to = target + run * width;
    Index i = 0;
    for (; i < width - rest; i += lanes)
      store(lane_by_lane(load(from + i), load(from + i + distance)), to + i);
    if (rest > 0) store(lane_by_lane(load(from + i, rest), load(from + i + distance, rest)), to + i, rest);
  }
}
#endif

inline Packers packers() {
#if HWY_TARGET == HWY_AVX3
  return {gather<FloatPanel>, scatter, gather<PairPanel>, pair_neighbours, pair_apart};
#else
  return {gather<FloatPanel>, scatter};
#endif
}

}  // namespace lamina::cpu::HWY_NAMESPACE
