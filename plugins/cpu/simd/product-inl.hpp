// The register-tiled product behind every convolution.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr int most_vectors = vector_registers / 8;
static_assert(most_vectors * lanes <= widest_panel_of_all);

/// Each row needs a general register for its address, so narrow tiles stop at eight.
constexpr int most_rows(int vectors) { return vectors == most_vectors ? 6 : 8; }

/// One panel of a product, and the rows of it that remain.
struct PanelWork {
  const float* b;
  float* c;
  Index columns;
  Index row;
};

HWY_INLINE void fetch_some(Prefetch& prefetch) {
  if (prefetch.pending == 0) return;
  Prefetch::Lines& run = prefetch.runs[prefetch.pending - 1];
  const Index count = std::min(prefetch.lines_per_tile, run.count);
  for (Index line = 0; line < count; ++line) __builtin_prefetch(run.next + line * line_floats, 0, 2);
  run.next += count * line_floats;
  run.count -= count;
  if (run.count == 0) --prefetch.pending;
}

template <int Rows, int Width>
using Sums = std::array<Vectors<Width>, Rows>;

/// For a panel whose columns end inside a vector.
inline HWY_NOINLINE void store_part(const float* sums, Index columns, bool accumulate, float* c) {
  for (Index column = 0; column < columns; ++column) c[column] = sums[column] + (accumulate ? c[column] : 0);
}

template <int Rows, int Width>
HWY_INLINE void store_tile(const Sums<Rows, Width>& sums, const Product& product, const PanelWork& work) {
  const Index* c_rows = product.c_rows + work.row;
  float* const c = work.c;
  if (HWY_UNLIKELY(work.columns != Width * lanes)) {
    std::array<float, Index{Rows} * Width * lanes> spilled;
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Width; ++i) store(sums[i / Width][i % Width], &spilled[i * lanes]);
    for (Index r = 0; r < Rows; ++r) {
      store_part(&spilled[r * Width * lanes], work.columns, product.accumulate, c + c_rows[r]);
    }
  } else if (product.accumulate) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      float* row = c + c_rows[r];
      for (int v = 0; v < Width; ++v) store(hn::Add(sums[r][v], load(row + v * lanes)), row + v * lanes);
    }
  } else {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      float* row = c + c_rows[r];
      for (int v = 0; v < Width; ++v) store(sums[r][v], row + v * lanes);
    }
  }
}

template <int Rows, int Width>
HWY_INLINE Sums<Rows, Width> sum_tile(const Product& product, const PanelWork& work) {
  Sums<Rows, Width> sums;
  std::array<const float*, Rows> a;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    a[r] = product.a + product.a_rows[work.row + r];
    for (int v = 0; v < Width; ++v) sums[r][v] = zero();
  }
  const Index a_step = product.a_step;
  const Index b_step = product.b_step;
  const float* b = work.b;
  for (const Index start : product.a_runs) {
    const Index end = start + product.depth * a_step;
    Index k = start;
    do {
      Vectors<Width> terms;
      for (int v = 0; v < Width; ++v) terms[v] = load(b + v * lanes);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const V factor = all(a[r][k]);
        for (int v = 0; v < Width; ++v) sums[r][v] = hn::MulAdd(factor, terms[v], sums[r][v]);
      }
      b += b_step;
      k += a_step;
    } while (k != end);
  }
  return sums;
}

template <int Rows, int Width>
HWY_NOINLINE void multiply_tiles(const Product& product, PanelWork work, Index tiles) {
  for (Index tile = 0; tile < tiles; ++tile, work.row += Rows) {
    if (product.prefetch != nullptr) fetch_some(*product.prefetch);
    store_tile<Rows, Width>(sum_tile<Rows, Width>(product, work), product, work);
  }
}

/// Splits the rows into tiles whose heights differ by one at most, since a low tile is a slow one.
template <int Width, int Rows = most_rows(Width)>
HWY_INLINE void multiply_panel(const Product& product, PanelWork work) {
  const Index rows = std::ssize(product.a_rows);
  const Index tiles = ceil_div(rows, most_rows(Width));
  const Index tall = rows - tiles * (Rows - 1);
  if constexpr (Rows > 1) {
    if (tall <= 0) {
      multiply_panel<Width, Rows - 1>(product, work);
      return;
    }
  }
  multiply_tiles<Rows, Width>(product, work, tall);
  if constexpr (Rows > 1) {
    work.row = tall * Rows;
    if (tall < tiles) multiply_tiles<Rows - 1, Width>(product, work, tiles - tall);
  }
}

template <int Width = most_vectors>
HWY_INLINE void multiply_narrowest(const Product& product, const PanelWork& work) {
  if constexpr (Width > 1) {
    if (work.columns <= (Width - 1) * lanes) {
      multiply_narrowest<Width - 1>(product, work);
      return;
    }
  }
  multiply_panel<Width>(product, work);
}

inline void multiply(const Product& product) {
  if (product.a_rows.empty()) return;
  for (Index panel = 0, column = 0; column < product.columns; ++panel, column += product.panel) {
    multiply_narrowest(product, {.b = product.b + panel * product.b_panel,
                                 .c = product.c + panel * product.c_panel,
                                 .columns = std::min(product.panel, product.columns - column),
                                 .row = 0});
  }
}

}  // namespace lamina::cpu::HWY_NAMESPACE
