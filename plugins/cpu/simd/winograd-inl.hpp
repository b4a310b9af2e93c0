// The loops that apply Winograd's transforms along both axes, to many tiles or filters.

namespace lamina::cpu::HWY_NAMESPACE {

/// Hides how an address came about. Otherwise the compiler keeps each position's offset, and runs out of
/// registers.
template <class T>
HWY_INLINE T* opaque(T* address) {
  asm("" : "+r"(address));
  return address;
}

/// The columns of one tile that exist, and where its first would lie in a line.
struct TileColumns {
  Index start;
  Index begin;
  Index end;

  HWY_INLINE TileColumns(const TileSeries& series, Index tile)
      : start(series.start + tile * series.advance * series.column),
        begin(series.first_column - tile * series.advance),
        end(std::min(series.end_column - tile * series.advance, series.width)) {}

  [[nodiscard]] HWY_INLINE bool has(Index column) const { return column >= begin && column < end; }
};

template <std::size_t In, std::size_t Out, Vectors<Out> (*Transform)(const Vectors<In>&)>
HWY_FLATTEN void from_pixels(const SourceLines& source, const TileSeries& request) {
  // Copies that stores cannot alias stay in registers.
  const TileSeries series = request;
  const SourceLines lines = source;
  for (Index tile = 0; tile < series.count; ++tile) {
    const TileColumns columns(series, tile);
    for (Index channel = 0; channel < series.channels; channel += lanes) {
      const Index count = std::min(lanes, series.channels - channel);
      std::array<Vectors<In>, Out> halfway;
      Index offset = columns.start + channel;
      unrolled<In>([&](auto j) HWY_ATTR {
        if (HWY_LIKELY(columns.has(j))) {
          Vectors<In> column;
          unrolled<In>([&](auto i) HWY_ATTR { column[i] = load(lines[i] + offset, count); });
          const Vectors<Out> values = Transform(column);
          unrolled<Out>([&](auto i) HWY_ATTR { halfway[i][j] = values[i]; });
        } else {
          unrolled<Out>([&](auto i) HWY_ATTR { halfway[i][j] = zero(); });
        }
        offset += series.column;
      });
      float* target = series.transformed + tile * series.tile +
                      channel / TileSeries::block_channels * series.block +
                      channel % TileSeries::block_channels;
      unrolled<Out>([&](auto i) HWY_ATTR {
        const Vectors<Out> values = Transform(halfway[i]);
        unrolled<Out>([&](auto j) HWY_ATTR {
          store(values[j], std::exchange(target, opaque(target + series.position)));
        });
      });
    }
  }
}

/// The columns that do not exist repeat their neighbours, whose places they are given.
template <std::size_t Width>
HWY_INLINE Tile<Width, 1> as_pixels(Vectors<Width> values, const TileColumns& columns) {
  if (HWY_UNLIKELY(columns.begin > 0 || columns.end < Index{Width})) {
    unrolled<Width - 1>([&](auto j)
                            HWY_ATTR { values[j + 1] = j + 1 < columns.end ? values[j + 1] : values[j]; });
    unrolled<Width - 1>([&](auto back) HWY_ATTR {
      constexpr Index j = Width - 2 - back;
      values[j] = j >= columns.begin ? values[j] : values[j + 1];
    });
  }
  Tile<Width, 1> pixels;
  unrolled<Width>([&](auto j) HWY_ATTR { pixels[j][0] = values[j]; });
  return pixels;
}

template <std::size_t Side, std::size_t Width>
HWY_FLATTEN void to_pixels(const TileSeries& request, const Epilogue& finish, const TargetLines& lines) {
  const TileSeries series = request;
  const Epilogue epilogue = finish;
  for (Index tile = 0; tile < series.count; ++tile) {
    const TileColumns columns(series, tile);
    if (columns.end <= std::max<Index>(columns.begin, 0)) continue;
    std::array<Index, Width> places;
    for (Index j = 0; j < Index{Width}; ++j)
      places[j] = std::clamp(j, columns.begin, columns.end - 1) * series.column;
    for (Index channel = 0; channel < series.channels; channel += lanes) {
      std::array<Vectors<Width>, Side> halfway;
      const float* source = series.transformed + tile * series.tile + channel;
      unrolled<Side>([&](auto i) HWY_ATTR {
        Vectors<Side> row;
        unrolled<Side>(
            [&](auto j) HWY_ATTR { row[j] = load(std::exchange(source, opaque(source + series.position))); });
        halfway[i] = Interpolation<Side>::template combine<Width>(row);
      });
      std::array<Vectors<Width>, Width> outputs;
      unrolled<Width>([&](auto j) HWY_ATTR {
        Vectors<Side> column;
        unrolled<Side>([&](auto i) HWY_ATTR { column[i] = halfway[i][j]; });
        const Vectors<Width> values = Interpolation<Side>::template combine<Width>(column);
        unrolled<Width>([&](auto i) HWY_ATTR { outputs[i][j] = values[i]; });
      });
#pragma GCC unroll 1
      for (std::size_t i = 0; i < Width; ++i) {
        if (lines[i] < 0) continue;
        Tile<Width, 1> pixels = as_pixels(outputs[i], columns);
        finish_tile<false, Width, 1>(
            pixels, epilogue,
            {lines[i] + columns.start + channel, places.data(), std::min(lanes, series.channels - channel)},
            series.first_channel + channel);
      }
    }
  }
}

/// The rows of a filter that one row of positions depends on, and their weights.
template <std::size_t Side, std::size_t Taps>
struct RowWeights {
  Index begin;
  Index end;
  std::array<float, Taps> weights;

  explicit RowWeights(const PositionRow& work) : begin(work.down.begin), end(work.down.end) {
    using Points = Interpolation<Side>;
    const bool at_infinity = work.row == Index{Side} - 1;
    if (at_infinity) begin = Taps - 1;
    if (work.row == 0) end = std::min<Index>(end, 1);
    for (std::size_t i = 0; i < Taps; ++i)
      weights[i] = at_infinity ? 1 : Points::scales[work.row] * Points::powers[work.row][i];
  }

  /// Calls `visit(weight, column, offset from the first tap)` for each tap.
  template <class Visit>
  HWY_INLINE void for_each_tap(const PositionRow& work, Visit visit) const {
    for (Index i = begin; i < end; ++i) {
      const V weight = all(weights[i]);
      const Index line = (i - work.down.begin) * work.down.step - work.across.begin * work.across.step;
      unrolled<Taps>([&](auto j) HWY_ATTR {
        if (HWY_LIKELY(j >= work.across.begin && j < work.across.end))
          visit(weight, j, line + j * work.across.step);
      });
    }
  }
};

template <std::size_t Side, std::size_t Taps>
HWY_FLATTEN void transform_filters(const PositionRow& request, const float* taps, float* positions) {
  using Points = Interpolation<Side>;
  const PositionRow work = request;
  const RowWeights<Side, Taps> rows(work);
  for (Index filter = 0; filter < work.filters; ++filter, taps += work.filter, positions += work.width) {
    for (Index lane = 0; lane < work.width; lane += lanes) {
      Vectors<Taps> row;
      unrolled<Taps>([&](auto j) HWY_ATTR { row[j] = zero(); });
      rows.for_each_tap(work, [&](V weight, auto j, Index offset) HWY_ATTR {
        row[j] = hn::MulAdd(weight, load(taps + lane + offset), row[j]);
      });
      const Vectors<Side> values = Points::evaluate(row);
      unrolled<Side>([&](auto j) HWY_ATTR {
        store(values[j] * all(Points::scales[j]), positions + lane + j * work.position);
      });
    }
  }
}

template <std::size_t Side, std::size_t Taps>
HWY_FLATTEN void transform_filters_back(const PositionRow& request, const float* positions, float* taps) {
  using Points = Interpolation<Side>;
  const PositionRow work = request;
  const RowWeights<Side, Taps> rows(work);
  for (Index filter = 0; filter < work.filters; ++filter, taps += work.filter, positions += work.width) {
    for (Index lane = 0; lane < work.width; lane += lanes) {
      Vectors<Side> values;
      unrolled<Side>([&](auto j) HWY_ATTR {
        values[j] = load(positions + lane + j * work.position) * all(Points::scales[j]);
      });
      const Vectors<Taps> row = Points::template combine<Taps>(values);
      rows.for_each_tap(work, [&](V weight, auto j, Index offset) HWY_ATTR {
        store(hn::MulAdd(weight, row[j], load(taps + lane + offset)), taps + lane + offset);
      });
    }
  }
}

template <std::size_t Side = 4, std::size_t Taps = 2>
WinogradTransforms transforms(WinogradForm form) {
  constexpr std::size_t tile = Side - Taps + 1;
  if constexpr (Taps < WinogradForm::widest - 1) {
    constexpr bool is_last_of_side = tile == 2;
    if (form.side != Side || form.taps != Taps)
      return transforms<(is_last_of_side ? Side + 2 : Side), (is_last_of_side ? 2 : Taps + 1)>(form);
  }
  return {.data = from_pixels<Side, Side, Interpolation<Side>::spread>,
          .result_adjoint = from_pixels<tile, Side, Interpolation<Side>::template evaluate<tile>>,
          .result = to_pixels<Side, tile>,
          .filter = transform_filters<Side, Taps>,
          .filter_adjoint = transform_filters_back<Side, Taps>};
}

}  // namespace lamina::cpu::HWY_NAMESPACE
