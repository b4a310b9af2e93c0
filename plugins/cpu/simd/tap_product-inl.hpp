// The taps are transformed down, a pair of rows at a time, into a buffer that stays in the first-level cache.
// They are transformed across in registers, as they are multiplied.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr Index side = 6;
inline constexpr Index most_tiles = 6;
inline constexpr Index width = TapProduct::vectors;
/// Three taps, each as wide as the result.
inline constexpr Index row_floats = 3 * width * lanes;

using Points = Interpolation<side>;

/// Memory is fetched a little with each term, since a burst of requests would stall the loads.
struct Ahead {
  const char* next;
  Index step;

  HWY_INLINE void fetch() { __builtin_prefetch(std::exchange(next, next + step), 0, 2); }
};

/// Filters that are transformed down, for one row of positions.
struct HalfFilters {
  const float* first;
  Index step;
  Index row;
};

/// A register tile of `Count` positions, from column `First` on, for some tiles.
template <Index First, Index Count, Index Tiles>
HWY_FLATTEN void multiply_patch(const TapProduct& work, const HalfFilters& filters, Index tile,
                                Ahead& ahead) {
  std::array<std::array<Vectors<width>, Tiles>, Count> sums;
  const Index position = filters.row * side + First;
  float* const result = work.result + position * work.result_position + tile * work.result_tile;
  const auto for_each_sum = [&, across = work.result_position, down = work.result_tile](auto visit) HWY_ATTR {
    unrolled<Count * Tiles * width>([&](auto number) HWY_ATTR {
      constexpr Index j = number / width / Tiles;
      constexpr Index t = number / width % Tiles;
      visit(sums[j][t][number % width], j, result + j * across + t * down + number % width * lanes);
    });
  };
  for_each_sum([](V& sum, Index /*column*/, const float* target) HWY_ATTR {
    __builtin_prefetch(target, 1);
    sum = zero();
  });

  const float* taps = filters.first;
  const Index step = filters.step;
  const float* data = work.data + tile * TapProduct::data_tile + position * TapProduct::data_position;
  Ahead next = ahead;
  for (const float* const end = data + work.depth; data != end; ++data, taps += step) {
    next.fetch();
    std::array<Vectors<side>, width> terms;
    unrolled<width>([&](auto v) HWY_ATTR {
      Vectors<3> row;
      unrolled<3>([&](auto x) HWY_ATTR { row[x] = load(taps + (x * width + v) * lanes); });
      terms[v] = Points::evaluate(row);
    });
    unrolled<Count * Tiles>([&](auto number) HWY_ATTR {
      constexpr Index j = number / Tiles;
      constexpr Index t = number % Tiles;
      const V factor = all(data[t * TapProduct::data_tile + j * TapProduct::data_position]);
      unrolled<width>(
          [&](auto v) HWY_ATTR { sums[j][t][v] = hn::MulAdd(factor, terms[v][First + j], sums[j][t][v]); });
    });
  }
  ahead = next;

  for_each_sum([row_scale = Points::scales[filters.row], accumulate = work.accumulate](
                   V& sum, Index column, float* target) HWY_ATTR {
    store(
        hn::MulAdd(sum, all(row_scale * Points::scales[First + column]), accumulate ? load(target) : zero()),
        target);
  });
}

/// Takes the positions from column `First` on. Those of a pair share work, where the registers hold both.
template <Index First = 0>
void multiply_row(const TapProduct& work, const HalfFilters& filters, Ahead& ahead) {
  constexpr bool is_last = First == side - 1;
  constexpr Index count = First > 0 && !is_last && vector_registers >= 32 ? 2 : 1;
  static constexpr std::array kernels = []<Index... Fewer>(std::integer_sequence<Index, Fewer...>) {
    return std::array{multiply_patch<First, count, Fewer + 1>...};
  }(std::make_integer_sequence<Index, most_tiles>());
  TapProduct::Span tiles = work.needy[filters.row == side - 1 ? 1 : 0][is_last ? 1 : 0];
  for (Index left = ceil_div(tiles.end - tiles.begin, most_tiles); left > 0; --left) {
    const Index height = ceil_div(tiles.end - tiles.begin, left);
    kernels[height - 1](work, filters, std::exchange(tiles.begin, tiles.begin + height), ahead);
  }
  if constexpr (!is_last) multiply_row<First + count>(work, filters, ahead);
}

template <Index Row>
HWY_FLATTEN void transform_pair(const TapProduct& work, float* upper, float* lower, Ahead& ahead) {
  const float* taps = work.taps;
  Ahead next = ahead;
  for (const float* const end = taps + work.depth * 3 * row_floats; taps != end; taps += 3 * row_floats) {
    next.fetch();
    next.fetch();
    unrolled<3 * width>([&](auto v) HWY_ATTR {
      Vectors<3> column;
      unrolled<3>([&](auto y) HWY_ATTR { column[y] = load(taps + y * row_floats + v * lanes); });
      const Vectors<side> values = Points::evaluate(column);
      store(values[Row], std::exchange(upper, upper + lanes));
      store(values[Row + 1], std::exchange(lower, lower + lanes));
    });
  }
  ahead = next;
}

inline void multiply_taps(const TapProduct& work) {
  // For each term, in the transforms, and in the patches that every tile needs.
  const Index requests = 4 + 15 * ceil_div(work.needy[0][0].end, most_tiles);
  Ahead ahead{reinterpret_cast<const char*>(work.next),
              ceil_div(3 * row_floats * Index{sizeof(float)}, requests)};
  alignas(line_bytes) std::array<float, TapProduct::deepest * row_floats * 2> rows;
  float* const lower = rows.data() + TapProduct::deepest * row_floats;
  const auto multiply_pair = [&](auto transform, Index row) {
    transform(work, rows.data(), lower, ahead);
    multiply_row(work, {lower, row_floats, row + 1}, ahead);
    multiply_row(work, {rows.data(), row_floats, row}, ahead);
  };
  multiply_row(work, {work.taps, 3 * row_floats, 0}, ahead);
  multiply_pair(transform_pair<1>, 1);
  multiply_pair(transform_pair<3>, 3);
  multiply_row(work, {work.taps + 2 * row_floats, 3 * row_floats, side - 1}, ahead);
}

}  // namespace lamina::cpu::HWY_NAMESPACE
