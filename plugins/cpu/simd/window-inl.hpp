// Combines windows of channels-last pixels, for pooling, resampling and their gradients.

namespace lamina::cpu::HWY_NAMESPACE {

/// The running result for one vector of channels.
template <Combine How>
struct Combiner {
  V value;
  V winner;  ///< An integer, in a float's bits.

  static HWY_INLINE V index_bits(Index index) {
    return hn::BitCast(Floats(), hn::Set(Integers(), static_cast<std::int32_t>(index)));
  }

  /// `index` is the input pixel's for a maximum, and the output pixel's for routing.
  HWY_INLINE void take(const TapRow& row, Index offset, Index count, V weight, V index) {
    const V x = load(row.pixels + offset, count);
    if constexpr (How == Combine::blend) {
      value = hn::MulAdd(weight, x, value);
    } else if constexpr (How == Combine::max) {
      value = greater_or_nan(value, x);
    } else if constexpr (How == Combine::winner) {
      const auto wins = hn::Or(hn::Gt(x, value), hn::IsNaN(x));
      value = hn::IfThenElse(wins, x, value);
      winner = hn::IfThenElse(wins, index, winner);
    } else {
      const auto won =
          hn::Eq(load_lanes(Integers(), row.winners + offset, count), hn::BitCast(Integers(), index));
      value = value + hn::IfThenElseZero(hn::RebindMask(Floats(), won), x);
    }
  }
};

template <Combine How>
HWY_INLINE void combine_vector(const WindowRow& work, const auto& rows, const auto& taps, Index pixel,
                               Index channel, Index count) {
  using Running = Combiner<How>;
  Running running{
      How == Combine::max || How == Combine::winner ? all(-std::numeric_limits<float>::infinity()) : zero(),
      zero()};
  if constexpr (How == Combine::winner)
    running.winner = Running::index_bits(rows[0].first_index + taps[0].position);
  for (const TapRow& row : rows) {
    for (const Tap& tap : taps) {
      const Index index = How == Combine::winner ? row.first_index + tap.position : work.first_index + pixel;
      running.take(row, tap.position * work.channels + channel, count, all(row.weight * tap.weight),
                   Running::index_bits(index));
    }
  }
  const Index offset = pixel * work.channels + channel;
  store(running.value, work.result + offset, count);
  if constexpr (How == Combine::winner)
    store_lanes(hn::BitCast(Integers(), running.winner), Integers(), work.winners + offset, count);
}

template <Combine How>
HWY_INLINE void combine_pixel(const WindowRow& work, const auto& rows, const auto& taps, Index pixel) {
  Index channel = 0;
  for (; channel + lanes <= work.channels; channel += lanes)
    combine_vector<How>(work, rows, taps, pixel, channel, lanes);
  if (channel < work.channels) combine_vector<How>(work, rows, taps, pixel, channel, work.channels - channel);
}

/// A copy that stores cannot alias stays in registers, and the loops over it are unrolled.
template <std::size_t Count, class T>
HWY_INLINE std::array<T, Count> held(std::span<const T> items) {
  std::array<T, Count> copy;
  for (std::size_t i = 0; i < Count; ++i) copy[i] = items[i];
  return copy;
}

template <Combine How, class Rows>
HWY_INLINE void combine_row(WindowRow work, Rows rows) {
  for (Index pixel = 0; pixel + 1 < std::ssize(work.tap_starts); ++pixel) {
    const std::span taps(work.taps + work.tap_starts[pixel], work.taps + work.tap_starts[pixel + 1]);
    switch (taps.size()) {
      case 1:
        combine_pixel<How>(work, rows, held<1>(taps), pixel);
        break;
      case 2:
        combine_pixel<How>(work, rows, held<2>(taps), pixel);
        break;
      case 3:
        combine_pixel<How>(work, rows, held<3>(taps), pixel);
        break;
      default:
        combine_pixel<How>(work, rows, taps, pixel);
    }
  }
}

template <Combine How>
void combine_rows(const WindowRow& work) {
  switch (work.rows.size()) {
    case 1:
      return combine_row<How>(work, held<1>(work.rows));
    case 2:
      return combine_row<How>(work, held<2>(work.rows));
    case 3:
      return combine_row<How>(work, held<3>(work.rows));
    default:
      return combine_row<How>(work, work.rows);
  }
}

inline void combine_windows(Combine how, const WindowRow& work) {
  static constexpr std::array routines = {combine_rows<Combine::blend>, combine_rows<Combine::max>,
                                          combine_rows<Combine::winner>, combine_rows<Combine::route>};
  routines.at(static_cast<std::size_t>(how))(work);
}

}  // namespace lamina::cpu::HWY_NAMESPACE
