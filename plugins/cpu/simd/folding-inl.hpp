// Columns that end early in a vector of sixteen waste its other lanes. A folded tile gives each column two or
// four lanes, one for each of that many neighbouring terms, and adds those up at the end: 24 columns then
// take three vectors for two terms, and not four. B is folded as it comes, so no caller need know.

namespace lamina::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
/// Adds each even lane to the next, and closes the gaps.
template <std::size_t Width>
HWY_INLINE Vectors<(Width + 1) / 2> add_neighbours(const Vectors<Width>& row) {
  Vectors<(Width + 1) / 2> sums;
#pragma GCC unroll 4
  for (std::size_t v = 0; v < Width; v += 2) {
    const V next = row[std::min(v + 1, Width - 1)];
    sums[v / 2] = hn::Add(hn::ConcatEven(Floats(), next, row[v]), hn::ConcatOdd(Floats(), next, row[v]));
  }
  return sums;
}

template <Index Count>
struct Folded {
  static constexpr Index terms = Count;

  static HWY_INLINE V factor(const float* a) {
    if constexpr (Count == 2) {
      double both = 0;
      std::memcpy(&both, a, sizeof both);
      return hn::BitCast(Floats(), hn::Set(hn::Repartition<double, Floats>(), both));
    }
    return hn::LoadDup128(Floats(), a);
  }

  static HWY_INLINE V factor(const float* a, Index count) {
    const hn::Full128<float> quarter;
    const __m128 some = hn::MaskedLoad(hn::FirstN(quarter, count), quarter, a).raw;
    constexpr __mmask16 every_lane = 0xFFFF;
    return {Count == 2 ? _mm512_maskz_broadcast_f32x2(every_lane, some)
                       : _mm512_maskz_broadcast_f32x4(every_lane, some)};
  }

  template <int Rows, int Width>
  static HWY_INLINE auto unfold(const Tile<Rows, Width>& sums) {
    Tile<Rows, ceil_div(Width, Count)> columns;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      if constexpr (Count == 2) {
        columns[r] = add_neighbours(sums[r]);
      } else {
        columns[r] = add_neighbours(add_neighbours(sums[r]));
      }
    }
    return columns;
  }
};

/// Terms that a run lacks are zero.
template <Index Count, int Width>
HWY_INLINE void fold_b(const Slice& slice, float* folded) {
  const auto lane = hn::Iota(Integers(), 0);
  const auto column = hn::ShiftRight<Count / 2>(lane);
  const auto term = hn::And(lane, hn::Set(Integers(), Count - 1));
  for (Index run = 0; run < std::ssize(slice.runs); ++run) {
    for (Index first = 0; first < slice.depth; first += Count, folded += Width * lanes) {
      const float* b = slice.b + (run * slice.depth + first) * slice.b_step;
      Vectors<Width> row;
      row.fill(zero());
      for (int t = 0; t < std::min(Count, slice.depth - first); ++t, b += slice.b_step) {
        const auto is_term = hn::RebindMask(Floats(), hn::Eq(term, hn::Set(Integers(), t)));
#pragma GCC unroll 5
        for (int v = 0; v < Width; ++v) {
          const auto from =
              hn::IndicesFromVec(Floats(), column + hn::Set(Integers(), v % Count * lanes / Count));
          row[v] = hn::IfThenElse(is_term, hn::TableLookupLanes(load(b + v / Count * lanes), from), row[v]);
        }
      }
      for (int v = 0; v < Width; ++v) store(row[v], folded + v * lanes);
    }
  }
}

/// Takes all the whole tiles, from the end, and leaves the slice with the other rows.
template <class Terms, Index Count, int Width>
HWY_NOINLINE void multiply_folded(const Product& product, Slice& slice) {
  constexpr int rows = Width < 5 ? 8 : 5;
  // Folding is chosen only where it costs less, and B then grows by less than half.
  alignas(line_bytes) std::array<float, slice_floats * 3 / 2> b;
  fold_b<Count, Width>(slice, b.data());
  Slice folded = slice;
  folded.b = b.data();
  folded.b_step = Width * lanes;
  multiply_tiles<Terms, rows, Width, Folded<Count>>(product, folded, slice.rows % rows, slice.rows / rows);
  slice.rows %= rows;
  slice.next_b = folded.next_b;
}

/// The time that a row takes, in eighths of a multiply-add; nothing if no tile has that width.
inline std::optional<Index> row_cost(const Slice& slice, Index count) {
  const Index width = ceil_div(slice.columns * count, lanes);
  if (count > 1 && (width == 4 || width > 5 || slice.depth < count)) return {};
  // The narrowest tile waits for its loads, so it gains from folding even with no lane to spare.
  const Index sums = std::ssize(slice.runs) * ceil_div(slice.depth, count) * (width == 1 ? 11 : 8 * width);
  const Index unfolding = 8 * (count / 2) * (width + 2);
  return count == 1 ? sums : sums + unfolding + 12 * slice.terms() * width / slice.rows;
}

/// How many terms to fold together.
inline Index best_fold(const Slice& slice) {
  Index best = 1;
  Index least = row_cost(slice, 1).value_or(0) * 15 / 16;
  for (const Index count : {2, 4}) {
    const Index cost = row_cost(slice, count).value_or(least);
    if (cost >= least) continue;
    least = cost;
    best = count;
  }
  return best;
}

template <class Terms, Index Count>
void multiply_in_folds(const Product& product, Slice& slice) {
  constexpr std::array by_width = {multiply_folded<Terms, Count, 1>, multiply_folded<Terms, Count, 2>,
                                   multiply_folded<Terms, Count, 3>, multiply_folded<Terms, Count, 5>};
  by_width.at(std::min<Index>(ceil_div(slice.columns * Count, lanes), 4) - 1)(product, slice);
}
#endif

}  // namespace lamina::cpu::HWY_NAMESPACE
