// Cuts a product into panels, slices and register tiles.

namespace lamina::cpu::HWY_NAMESPACE {

/// Far enough ahead for memory to answer.
inline constexpr Index least_floats_ahead = 4096;

/// Splits the rows into tiles whose heights differ by one at most, since a low tile is a slow one.
template <class Terms, int Width, int Rows = most_rows(Width)>
HWY_INLINE void multiply_rows(const Product& product, Slice& slice) {
  const Index tiles = ceil_div(slice.rows, most_rows(Width));
  const Index tall = slice.rows - tiles * (Rows - 1);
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
void multiply_narrowest(const Product& product, Slice& slice) {
  if constexpr (Width > 1) {
    if (slice.columns <= (Width - 1) * lanes) {
      multiply_narrowest<Terms, Width - 1>(product, slice);
      return;
    }
  }
  multiply_rows<Terms, Width>(product, slice);
}

#if HWY_TARGET == HWY_AVX3
/// Folds the slice, or in the widest the columns from 32 on, if that pays. Returns whether it did.
template <class Terms>
bool multiply_if_folding_pays(const Product& product, Slice& slice) {
  const Index first = slice.columns > 3 * lanes ? 2 * lanes : 0;
  Slice last = slice;
  last.b += first;
  last.c += first;
  last.column += first;
  last.columns -= first;
  const Index count = best_fold(last);
  if (count == 1) return false;
  (count == 2 ? multiply_in_folds<Terms, 2> : multiply_in_folds<Terms, 4>)(product, last);
  if (last.rows > 0) multiply_narrowest<Terms>(product, last);
  if (first > 0) {
    Slice head = slice;
    head.columns = first;
    head.next_b = last.next_b;
    multiply_narrowest<Terms>(product, head);
  }
  return true;
}
#endif

template <class Terms>
HWY_INLINE void multiply_slice(const Product& product, Slice& slice) {
  // A single tile reads B as fast as memory gives it anyway.
  const Index tiles = slice.columns > (most_vectors - 1) * lanes
                          ? ceil_div(slice.rows, most_rows(most_vectors))
                          : ceil_div(slice.rows, most_rows(1));
  if (product.b_streams && tiles > 1) {
    const Index floats = slice.terms() * slice.b_step;
    slice.next_b = {slice.b + std::max(floats, least_floats_ahead), ceil_div(floats, line_floats)};
    slice.b_lines_per_tile = ceil_div(slice.next_b.count, tiles);
  }
#if HWY_TARGET == HWY_AVX3
  const bool has_gain = slice.columns % lanes != 0 || (slice.columns == lanes && slice.terms() > lanes);
  const bool may_fold = has_gain && product.a_step == 1 && tiles > 2;
  if (may_fold && multiply_if_folding_pays<Terms>(product, slice)) return;
#endif
  multiply_narrowest<Terms>(product, slice);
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
                .b_step = product.b_step,
                .c = product.c + panel * product.c_panel,
                .rows = std::ssize(product.a_rows),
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
