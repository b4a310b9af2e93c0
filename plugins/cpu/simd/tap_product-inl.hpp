// A register tile here is a few tiles at up to four positions, whose filters come from the same taps.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr Index side = 6;
inline constexpr Index most_tiles = 6;

using Points = Interpolation<side>;

/// `Count` positions along an axis, from `First` on. The first and the last position are each one tap.
template <Index First, Index Count>
struct Positions {
  static constexpr Index first = First;
  static constexpr Index count = Count;
  static constexpr Index is_last = First == side - 1 ? 1 : 0;
  static constexpr Index first_tap = 2 * is_last;
  static constexpr Index taps = Count == 1 ? 1 : 3;

  static HWY_INLINE V evaluate(const Vectors<taps>& terms, Index number) {
    if constexpr (Count == 1) {
      return terms[0];
    } else {
      return Points::evaluate(terms)[First + number];
    }
  }
};

/// Memory is fetched a little with each term, since a burst of requests would stall the loads.
struct Ahead {
  const char* next;
  Index step;
};

template <class Down, class Across, Index Tiles>
HWY_FLATTEN void multiply_patch(const TapProduct& work, Index tile, Ahead& ahead) {
  const auto position = [](Index i, Index j) { return (Down::first + i) * side + Across::first + j; };
  std::array<std::array<Vectors<Tiles>, Across::count>, Down::count> sums;
  const auto for_each_sum = [&](auto visit) HWY_ATTR {
    unrolled<Down::count * Across::count * Tiles>([&](auto number) HWY_ATTR {
      constexpr Index i = number / Tiles / Across::count;
      constexpr Index j = number / Tiles % Across::count;
      visit(sums[i][j][number % Tiles], i, j, number % Tiles);
    });
  };
  for_each_sum([](V& sum, Index /*i*/, Index /*j*/, Index /*tile*/) HWY_ATTR { sum = zero(); });

  const float* taps = work.taps + (Down::first_tap * 3 + Across::first_tap) * lanes;
  const float* data = work.data + tile * TapProduct::data_tile;
  Ahead fetch = ahead;
  for (const float* const end = data + work.depth; data != end; ++data, taps += 9 * lanes) {
    __builtin_prefetch(std::exchange(fetch.next, fetch.next + fetch.step), 0, 2);
    unrolled<Down::count>([&](auto i) HWY_ATTR {
      Vectors<Across::taps> row;
      unrolled<Across::taps>([&](auto x) HWY_ATTR {
        Vectors<Down::taps> column;
        unrolled<Down::taps>([&](auto y) HWY_ATTR { column[y] = load(taps + (y * 3 + x) * lanes); });
        row[x] = Down::evaluate(column, i);
      });
      unrolled<Across::count>([&](auto j) HWY_ATTR {
        const V filter = Across::evaluate(row, j);
        unrolled<Tiles>([&](auto t) HWY_ATTR {
          const V factor = all(data[t * TapProduct::data_tile + position(i, j) * TapProduct::data_position]);
          sums[i][j][t] = hn::MulAdd(factor, filter, sums[i][j][t]);
        });
      });
    });
  }
  ahead = fetch;

  const TapProduct target = work;  // A copy that stores cannot alias stays in registers.
  for_each_sum([&](V& sum, Index i, Index j, Index t) HWY_ATTR {
    float* result = target.result + position(i, j) * target.result_position + (tile + t) * target.result_tile;
    const V scale = all(Points::scales[Down::first + i] * Points::scales[Across::first + j]);
    store(hn::MulAdd(sum, scale, target.accumulate ? load(result) : zero()), result);
  });
}

template <class Down, class Across>
void multiply_positions(const TapProduct& work, Ahead& ahead) {
  static constexpr std::array kernels = []<Index... Fewer>(std::integer_sequence<Index, Fewer...>) {
    return std::array{multiply_patch<Down, Across, Fewer + 1>...};
  }(std::make_integer_sequence<Index, most_tiles>());
  TapProduct::Span tiles = work.needy[Down::is_last][Across::is_last];
  for (Index left = ceil_div(tiles.end - tiles.begin, most_tiles); left > 0; --left) {
    const Index height = ceil_div(tiles.end - tiles.begin, left);
    kernels[height - 1](work, std::exchange(tiles.begin, tiles.begin + height), ahead);
  }
}

inline void multiply_taps(const TapProduct& work) {
  using First = Positions<0, 1>;
  using Near = Positions<1, 2>;
  using Far = Positions<3, 2>;
  using Middle = Positions<1, 4>;
  using Last = Positions<side - 1, 1>;
  // Nine lines for each term, over the six patches that every tile needs and some of the others.
  const Index requests = std::max<Index>(7 * ceil_div(work.needy[0][0].end, most_tiles), 9);
  Ahead ahead{reinterpret_cast<const char*>(work.next), ceil_div(9 * lanes * Index{sizeof(float)}, requests)};
  multiply_positions<Near, Near>(work, ahead);
  multiply_positions<First, Middle>(work, ahead);
  multiply_positions<Near, Far>(work, ahead);
  multiply_positions<Last, Middle>(work, ahead);
  multiply_positions<Far, Near>(work, ahead);
  multiply_positions<Middle, First>(work, ahead);
  multiply_positions<Far, Far>(work, ahead);
  multiply_positions<Middle, Last>(work, ahead);
  multiply_positions<First, First>(work, ahead);
  multiply_positions<First, Last>(work, ahead);
  multiply_positions<Last, First>(work, ahead);
  multiply_positions<Last, Last>(work, ahead);
}

inline MultiplyTaps tap_product() {
  if constexpr (vector_registers >= 32) return multiply_taps;
  return nullptr;
}

}  // namespace lamina::cpu::HWY_NAMESPACE
