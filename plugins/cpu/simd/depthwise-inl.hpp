// Convolutions whose groups are narrower than a vector. A tile is a few cells of a row, and one vector of
// their channels.

namespace lamina::cpu::HWY_NAMESPACE {

enum class Pass : std::uint8_t { slide, pair };

alignas(line_bytes) inline constexpr std::array<float, lanes> padding{};

/// g++ would rather load a value again for each multiply-add, and the loads would then set the pace.
HWY_INLINE V in_register(V value) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("" : "+v"(value.raw));
#endif
  return value;
}

/// The places of a tile that are no padding.
struct Inside {
  Index first = 0;
  Index last = 0;
};

/// Multiplies a run of taps with the data that they meet in a tile. Either factor may take the sums.
template <DepthwiseForm Form, Pass What, int Cells>
HWY_INLINE void run_taps(const float* data, Index pitch, Inside inside, const std::int32_t* picks,
                         float* filters, Tile<Cells, 1>& cells) {
  constexpr int places = (Cells - 1) * Form.stride + Form.taps;
  Vectors<Form.taps> taps;
#pragma GCC unroll 8
  for (int tap = 0; tap < Form.taps; ++tap) taps[tap] = load(filters + tap * lanes);
#pragma GCC unroll 32
  for (int place = 0; place < places; ++place, data += pitch) {
    const bool outside = (place < Form.taps / 2 && place < inside.first) ||
                         (place >= places - Form.taps / 2 && place > inside.last);
    V value = load(outside ? padding.data() : data);
    if constexpr (Form.taps > 1 && !Form.picks) value = in_register(value);
    if constexpr (Form.picks) value = hn::TableLookupLanes(value, hn::SetTableIndices(Floats(), picks));
#pragma GCC unroll 8
    for (int cell = 0; cell < Cells; ++cell) {
      const int tap = place - cell * Form.stride;
      if (tap < 0 || tap >= Form.taps) continue;
      if constexpr (What == Pass::slide) {
        cells[cell][0] = hn::MulAdd(value, taps[tap], cells[cell][0]);
      } else {
        taps[tap] = hn::MulAdd(value, cells[cell][0], taps[tap]);
      }
    }
  }
  if constexpr (What == Pass::pair) {
#pragma GCC unroll 8
    for (int tap = 0; tap < Form.taps; ++tap) store(taps[tap], filters + tap * lanes);
  }
}

template <DepthwiseForm Form, Pass What, int Cells>
HWY_INLINE void run_window(const DepthwiseRow& work, Index data_at, Inside inside, float* filters,
                           Tile<Cells, 1>& cells) {
  const Index sources = Form.picks ? work.lanes.sources : 1;
  const Index runs = Form.taps == 1 ? work.runs : 1;
  for (const FilterRow& row : work.rows) {
    for (Index source = 0; source < sources; ++source) {
      for (Index run = 0; run < runs; ++run) {
        run_taps<Form, What, Cells>(row.data + data_at + run * work.run_step, work.pitch, inside,
                                    work.lanes.picks + source * lanes,
                                    filters + row.filters + source * work.source_floats + run * lanes, cells);
      }
    }
  }
}

template <int Cells>
HWY_INLINE void store_cells(Tile<Cells, 1>& cells, const DepthwiseRow& work, Index first_cell,
                            Index channel) {
  std::array<Index, Cells> offsets;
#pragma GCC unroll 8
  for (int cell = 0; cell < Cells; ++cell) offsets[cell] = cell * work.cell_step;
  TilePlace place{.first_element = first_cell * work.cell_step + channel,
                  .rows = offsets.data(),
                  .last_lanes = std::min(work.lanes.result_step, work.lanes.channels - channel)};
  if (work.epilogue == nullptr) {
    store_tile<Cells, 1>(cells, work.result, place);
  } else {
    place.first_element += work.first_element;
    finish_tile<false, Cells, 1>(cells, *work.epilogue, place, channel);
  }
}

HWY_INLINE void fetch_some(Prefetch* prefetch) {
  if (prefetch == nullptr || prefetch->pending == 0) return;
  const Prefetch::Lines lines = prefetch->take(prefetch->lines_per_tile);
  for (Index line = 0; line < lines.count; ++line) __builtin_prefetch(lines.next + line * line_floats, 0, 2);
}

/// Runs tiles over the cells from `first` to `last`.
template <DepthwiseForm Form, Pass What, int Cells>
HWY_NOINLINE void run_tiles(const DepthwiseRow& shared, Index first, Index last) {
  // No store can change a copy, so its fields stay in registers.
  const DepthwiseRow work = shared;
  for (; first < last; first += Cells) {
    Index data_at = work.data_at + first * Form.stride * work.pitch;
    const Inside inside{work.first_inside - first * Form.stride, work.last_inside - first * Form.stride};
    float* filters = work.filters;
    for (Index channel = 0; channel < work.lanes.channels; channel += work.lanes.result_step) {
      const float* result = work.result + first * work.cell_step + channel;
      fetch_some(work.prefetch);
      Tile<Cells, 1> cells;
#pragma GCC unroll 8
      for (int cell = 0; cell < Cells; ++cell)
        cells[cell][0] = What == Pass::pair ? load(result + cell * work.cell_step) : zero();
      run_window<Form, What, Cells>(work, data_at, inside, filters, cells);
      if constexpr (What == Pass::slide) store_cells<Cells>(cells, work, first, channel);
      data_at += work.lanes.data_step;
      filters += work.vector_floats;
    }
  }
}

/// Covers the cells from `first` on with the widest tiles that fit, but leaves no cell alone if it can.
template <DepthwiseForm Form, Pass What, int Cells, int... Narrower>
HWY_INLINE void cover_row(const DepthwiseRow& work, Index first) {
  Index tiles = (work.cells - first) / Cells;
  if (Cells > 2 && tiles > 0 && first + tiles * Cells + 1 == work.cells) --tiles;
  if (tiles > 0) run_tiles<Form, What, Cells>(work, first, first + tiles * Cells);
  if constexpr (sizeof...(Narrower) > 0) cover_row<Form, What, Narrower...>(work, first + tiles * Cells);
}

template <DepthwiseForm Form, Pass What>
void run_row(const DepthwiseRow& work) {
  cover_row<Form, What, 7, 5, 3, 2, 1>(work, 0);
}

template <DepthwiseForm Form>
constexpr DepthwiseLoops loops_of() {
  DepthwiseLoops loops{.form = Form, .slide = run_row<Form, Pass::slide>};
  if constexpr (Form.stride == 1) loops.pair = run_row<Form, Pass::pair>;
  return loops;
}

inline std::span<const DepthwiseLoops> depthwise_loops() {
  static constexpr std::array compiled = {
      loops_of<DepthwiseForm{1}>(),          loops_of<DepthwiseForm{2}>(),
      loops_of<DepthwiseForm{3}>(),          loops_of<DepthwiseForm{5}>(),
      loops_of<DepthwiseForm{7}>(),          loops_of<DepthwiseForm{3, 2}>(),
      loops_of<DepthwiseForm{5, 2}>(),       loops_of<DepthwiseForm{1, 1, true}>(),
      loops_of<DepthwiseForm{3, 1, true}>(), loops_of<DepthwiseForm{3, 2, true}>()};
  return compiled;
}

}  // namespace lamina::cpu::HWY_NAMESPACE
