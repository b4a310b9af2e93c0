// The register-tiled product behind every convolution.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr int most_vectors = vector_registers / 8;
static_assert(most_vectors * lanes <= widest_panel_of_all);

/// Each row needs a general register for its address, so narrow tiles stop at eight.
constexpr int most_rows(int vectors) { return vectors == most_vectors ? 6 : 8; }

/// A deep sum is taken in slices, so that a slice of B stays in the cache while every row meets it.
inline constexpr Index slice_floats = 16384;
/// Far enough ahead for memory to answer.
inline constexpr Index least_floats_ahead = 4096;

struct FloatTerms {
  static constexpr bool are_bf16 = false;
  static HWY_INLINE V multiply_add(V a, V b, V sum) { return hn::MulAdd(a, b, sum); }
};

#if HWY_TARGET == HWY_AVX3
struct PairTerms {
  static constexpr bool are_bf16 = true;
  /// The intrinsic could be inlined only into code that is compiled for AVX-512 BF16 throughout.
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
  float* c = nullptr;
  Index column = 0;
  Index columns = 0;
  bool accumulate = false;
  bool is_last = false;

  Prefetch::Lines next_b;
  Index b_lines_per_tile = 0;

  [[nodiscard]] Index terms() const { return std::ssize(runs) * depth; }
};

/// The memory that one tile fetches as it goes. A burst of requests would stall the tile's own loads.
struct Fetch {
  const char* next = nullptr;
  Index step = 0;  ///< In bytes, and no more than a line.
};

/// The next slice of B is needed first. The tiles that remain catch up with the caller's list.
HWY_INLINE Fetch plan_fetch(Prefetch* list, Slice& slice, Index requests) {
  const Index share = list != nullptr && list->pending > 0 ? list->lines_per_tile : 0;
  if (share > 0 && slice.is_last) list->owed += share;
  Prefetch::Lines lines;
  if (slice.next_b.count > 0) {
    lines = slice.next_b.take(std::min(slice.b_lines_per_tile + share, requests));
  } else if (share > 0) {
    lines = list->take(std::min(list->owed, requests));
    list->owed -= lines.count;
  }
  if (lines.count == 0) return {reinterpret_cast<const char*>(slice.b), 0};
  const auto step = static_cast<std::uint32_t>(lines.count * line_bytes + requests - 1) /
                    static_cast<std::uint32_t>(requests);
  return {reinterpret_cast<const char*>(lines.next), step};
}

template <class Terms, int Rows, int Width>
HWY_INLINE Tile<Rows, Width> sum_tile(const Product& product, Slice& slice, Index row) {
  constexpr int requests_per_term = Width > 2 ? 2 : 1;
  Fetch fetch = plan_fetch(product.prefetch, slice, requests_per_term * slice.terms());
  Tile<Rows, Width> sums;
  std::array<const float*, Rows> a;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    a[r] = slice.a + product.a_rows[row + r];
    for (int v = 0; v < Width; ++v) sums[r][v] = zero();
  }
  const Index a_step = product.a_step;
  const Index b_step = product.b_step;
  const float* b = slice.b;
  for (const Index start : slice.runs) {
    const Index end = start + slice.depth * a_step;
    Index k = start;
    do {
      Vectors<Width> terms;
      for (int v = 0; v < Width; ++v) terms[v] = load(b + v * lanes);
      for (int i = 0; i < requests_per_term; ++i) __builtin_prefetch(fetch.next + i * fetch.step, 0, 2);
      fetch.next += requests_per_term * fetch.step;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const V factor = all(a[r][k]);
        for (int v = 0; v < Width; ++v) sums[r][v] = Terms::multiply_add(factor, terms[v], sums[r][v]);
      }
      b += b_step;
      k += a_step;
    } while (k != end);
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

template <class Terms, int Rows, int Width>
HWY_NOINLINE void multiply_tiles(const Product& product, Slice& slice, Index row, Index tiles) {
  const Index last_lanes = slice.columns - (Width - 1) * lanes;
  for (; tiles > 0; --tiles, row += Rows) {
    if (product.c_streams) fetch_tile<Rows, Width>(slice.c, product.c_rows + row);
    Tile<Rows, Width> sums = sum_tile<Terms, Rows, Width>(product, slice, row);
    TilePlace place{0, product.c_rows + row, last_lanes};
    if (slice.accumulate) add_tile<Rows, Width>(sums, slice.c, place);
    if (slice.is_last && product.epilogue != nullptr) {
      place.first_element = product.first_element + slice.column;
      finish_tile<Terms::are_bf16, Rows, Width>(sums, *product.epilogue, place,
                                                product.first_channel + slice.column);
    } else {
      store_tile<Rows, Width>(sums, slice.c, place);
    }
  }
}

/// Splits the rows into tiles whose heights differ by one at most, since a low tile is a slow one.
template <class Terms, int Width, int Rows = most_rows(Width)>
HWY_INLINE void multiply_rows(const Product& product, Slice& slice) {
  const Index rows = std::ssize(product.a_rows);
  const Index tiles = ceil_div(rows, most_rows(Width));
  const Index tall = rows - tiles * (Rows - 1);
  if constexpr (Rows > 1) {
    if (tall <= 0) {
      multiply_rows<Terms, Width, Rows - 1>(product, slice);
      return;
    }
  }
  multiply_tiles<Terms, Rows, Width>(product, slice, 0, tall);
  if constexpr (Rows > 1) {
    if (tall < tiles) multiply_tiles<Terms, Rows - 1, Width>(product, slice, tall * Rows, tiles - tall);
  }
}

template <class Terms, int Width = most_vectors>
void multiply_slice(const Product& product, Slice& slice) {
  if constexpr (Width > 1) {
    if (slice.columns <= (Width - 1) * lanes) {
      multiply_slice<Terms, Width - 1>(product, slice);
      return;
    }
  }
  // A single tile reads B as fast as memory gives it anyway.
  const Index tiles = ceil_div(std::ssize(product.a_rows), most_rows(Width));
  if (product.b_streams && tiles > 1) {
    const Index floats = slice.terms() * product.b_step;
    slice.next_b = {slice.b + std::max(floats, least_floats_ahead), ceil_div(floats, line_floats)};
    slice.b_lines_per_tile = ceil_div(slice.next_b.count, tiles);
  }
  multiply_rows<Terms, Width>(product, slice);
}

/// Slices are some whole runs, or an even part of one.
template <class Terms>
void multiply_in_slices(const Product& product, Slice slice) {
  const Index most_terms = slice_floats / product.panel;
  const Index runs = std::ssize(product.a_runs);
  const Index runs_together = ceil_div(runs, ceil_div(runs, std::max<Index>(most_terms / product.depth, 1)));
  const Index depth = ceil_div(product.depth, ceil_div(product.depth, most_terms));
  for (Index run = 0; run < runs; run += runs_together) {
    slice.runs = product.a_runs.subspan(run, std::min(runs_together, runs - run));
    for (Index term = 0; term < product.depth; term += depth) {
      slice.a = product.a + term * product.a_step;
      slice.depth = std::min(depth, product.depth - term);
      slice.is_last = run + runs_together >= runs && term + depth >= product.depth;
      multiply_slice<Terms>(product, slice);
      slice.b += slice.terms() * product.b_step;
      slice.accumulate = true;
    }
  }
}

template <class Terms>
void multiply(const Product& product) {
  if (product.a_rows.empty()) return;
  for (Index panel = 0, column = 0; column < product.columns; ++panel, column += product.panel) {
    Slice whole{.a = product.a,
                .runs = product.a_runs,
                .depth = product.depth,
                .b = product.b + panel * product.b_panel,
                .c = product.c + panel * product.c_panel,
                .column = column,
                .columns = std::min(product.panel, product.columns - column),
                .accumulate = product.accumulate,
                .is_last = true};
    if (whole.terms() * product.panel > slice_floats) {
      multiply_in_slices<Terms>(product, whole);
    } else {
      multiply_slice<Terms>(product, whole);
    }
  }
}

inline Products products() {
  Products all_products{.lanes = lanes,
                        .widest_panel = most_vectors * lanes,
                        .tile_rows = most_rows(most_vectors),
                        .multiply = multiply<FloatTerms>};
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512bf16")) all_products.multiply_pairs = multiply<PairTerms>;
#endif
  return all_products;
}

}  // namespace lamina::cpu::HWY_NAMESPACE
