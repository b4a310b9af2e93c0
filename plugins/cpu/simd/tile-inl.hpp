// One register tile of a product.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr int most_vectors = vector_registers / 8;
static_assert(most_vectors * lanes <= widest_panel_of_all);

/// Each row needs a general register for its address, so narrow tiles stop at eight.
constexpr int most_rows(int vectors) { return vectors == most_vectors ? 6 : 8; }

/// A deep sum is taken in slices, so that a slice of B stays in the cache while every row meets it.
inline constexpr Index slice_floats = 16384;

struct FloatTerms {
  static constexpr bool are_bf16 = false;
  static HWY_INLINE V multiply_add(V a, V b, V sum) { return hn::MulAdd(a, b, sum); }
};

#if HWY_TARGET == HWY_AVX3
struct PairTerms {
  static constexpr bool are_bf16 = true;
  /// See `Rounded` for why this is no intrinsic.
  static HWY_INLINE V multiply_add(V a, V b, V sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#endif

/// A slice of the sum, for one panel.
struct Slice {
  const float* a = nullptr;
  std::span<const Index> runs;
  Index depth = 0;
  const float* b = nullptr;
  Index b_step = 0;
  float* c = nullptr;
  Index rows = 0;  ///< The first so many of the product's.
  Index column = 0;
  Index columns = 0;
  bool accumulate = false;
  bool is_last = false;

  Prefetch::Lines next_b;
  Index b_lines_per_tile = 0;

  [[nodiscard]] Index terms() const { return std::ssize(runs) * depth; }
};

/// The memory that tiles fetch as they go. A burst of requests would stall their own loads.
struct Fetch {
  const char* next = nullptr;
  Index step = 0;  ///< In bytes, and no more than a line.
};

/// The next slice of B is needed first. The tiles that remain catch up with the caller's list.
inline HWY_NOINLINE Fetch plan_fetch(Prefetch* list, Slice& slice, Index tiles, Index requests) {
  const Index share = list != nullptr && list->pending > 0 ? list->lines_per_tile * tiles : 0;
  if (share > 0 && slice.is_last) list->owed += share;
  Prefetch::Lines lines;
  if (slice.next_b.count > 0) {
    lines = slice.next_b.take(std::min(slice.b_lines_per_tile * tiles + share, requests));
  } else if (share > 0) {
    lines = list->take(std::min(list->owed, requests));
    list->owed -= lines.count;
  }
  if (lines.count == 0) return {reinterpret_cast<const char*>(slice.b), 0};
  return {reinterpret_cast<const char*>(lines.next), ceil_div(lines.count * line_bytes, requests)};
}

constexpr int requests_per_turn(int width) { return width > 2 ? 2 : 1; }

/// How a tile meets the terms of its sums: one at a time, with a column in each lane.
struct Unfolded {
  static constexpr Index terms = 1;

  static HWY_INLINE V factor(const float* a) { return all(*a); }
  template <int Rows, int Width>
  static HWY_INLINE Tile<Rows, Width> unfold(const Tile<Rows, Width>& sums) {
    return sums;
  }
};

/// `count`, if given, is that of a fold that lacks some terms.
template <class Terms, class Fold, int Rows, int Width, class... Count>
HWY_INLINE void add_terms(Tile<Rows, Width>& sums, const std::array<const float*, Rows>& a, Index k,
                          const float* b, Count... count) {
  Vectors<Width> terms;
  for (int v = 0; v < Width; ++v) terms[v] = load(b + v * lanes);
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    const V factor = Fold::factor(a[r] + k, count...);
    for (int v = 0; v < Width; ++v) sums[r][v] = Terms::multiply_add(factor, terms[v], sums[r][v]);
  }
}

template <class Terms, class Fold, int Rows, int Width>
HWY_INLINE Tile<Rows, Width> sum_tile(const Product& product, const Slice& slice, Index row, Fetch& fetch) {
  const Index turns = slice.depth / Fold::terms;
  Tile<Rows, Width> sums;
  std::array<const float*, Rows> a;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    a[r] = slice.a + product.a_rows[row + r];
    for (int v = 0; v < Width; ++v) sums[r][v] = zero();
  }
  const Index a_step = Fold::terms > 1 ? Fold::terms : product.a_step;
  const Index b_step = slice.b_step;
  const float* b = slice.b;
  for (const Index start : slice.runs) {
    const Index end = start + turns * a_step;
    Index k = start;
    do {
      for (int i = 0; i < requests_per_turn(Width); ++i)
        __builtin_prefetch(fetch.next + i * fetch.step, 0, 2);
      fetch.next += requests_per_turn(Width) * fetch.step;
      add_terms<Terms, Fold, Rows, Width>(sums, a, k, b);
      b += b_step;
      k += a_step;
    } while (k != end);
    if constexpr (Fold::terms > 1) {
      if (slice.depth % Fold::terms == 0) continue;
      add_terms<Terms, Fold, Rows, Width>(sums, a, k, b, slice.depth % Fold::terms);
      b += b_step;
    }
  }
  return sums;
}

template <int Rows, int Width>
HWY_INLINE void fetch_tile(const float* c, const Index* rows) {
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    for (Index column = 0; column < Width * lanes; column += line_floats)
      __builtin_prefetch(c + rows[r] + column);
  }
}

template <class Terms, int Rows, int FoldedWidth, class Fold = Unfolded>
HWY_NOINLINE void multiply_tiles(const Product& product, Slice& slice, Index row, Index tiles) {
  constexpr int width = ceil_div(FoldedWidth, Fold::terms);
  const Index last_lanes = slice.columns - (width - 1) * lanes;
  const Index turns = slice.depth / Fold::terms * std::ssize(slice.runs);
  // Planning takes as long as a short tile, so those share a plan.
  const Index tiles_in_plan = turns * FoldedWidth <= 128 ? 16 : 1;
  Fetch fetch;
  for (Index planned = 0; tiles > 0; --tiles, --planned, row += Rows) {
    if (planned == 0) {
      planned = std::min(tiles, tiles_in_plan);
      fetch = plan_fetch(product.prefetch, slice, planned, planned * turns * requests_per_turn(FoldedWidth));
    }
    if (product.c_streams) fetch_tile<Rows, width>(slice.c, product.c_rows + row);
    Tile<Rows, width> sums = Fold::template unfold<Rows, FoldedWidth>(
        sum_tile<Terms, Fold, Rows, FoldedWidth>(product, slice, row, fetch));
    TilePlace place{0, product.c_rows + row, last_lanes};
    if (slice.accumulate) add_tile<Rows, width>(sums, slice.c, place);
    if (slice.is_last && product.epilogue != nullptr) {
      place.first_element = product.first_element + slice.column;
      finish_tile<Terms::are_bf16, Rows, width>(sums, *product.epilogue, place,
                                                product.first_channel + slice.column);
    } else {
      store_tile<Rows, width>(sums, slice.c, place);
    }
  }
}

}  // namespace lamina::cpu::HWY_NAMESPACE
