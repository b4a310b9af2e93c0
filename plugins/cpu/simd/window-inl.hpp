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
  HWY_INLINE void take(const TapRow& row, Index offset, V weight, V index) {
    const V x = load(row.pixels + offset);
    if constexpr (How == Combine::blend) {
      value = hn::MulAdd(weight, x, value);
    } else if constexpr (How == Combine::max) {
      const auto wins = hn::Or(hn::Gt(x, value), hn::IsNaN(x));
      value = hn::IfThenElse(wins, x, value);
      winner = hn::IfThenElse(wins, index, winner);
    } else {
      const auto won = hn::Eq(hn::LoadU(Integers(), row.winners + offset), hn::BitCast(Integers(), index));
      value = value + hn::IfThenElseZero(hn::RebindMask(Floats(), won), x);
    }
  }
};

template <Combine How, int Width>
HWY_INLINE void combine_channels(const WindowRow& work, Index pixel, Index channel) {
  using Running = Combiner<How>;
  const std::span taps(work.taps + work.tap_starts[pixel], work.taps + work.tap_starts[pixel + 1]);
  std::array<Running, Width> running;
  if constexpr (How == Combine::max) {
    running.fill({all(-std::numeric_limits<float>::infinity()),
                  Running::index_bits(work.rows[0].first_index + taps[0].position)});
  } else {
    running.fill({zero(), zero()});
  }
  for (const TapRow& row : work.rows) {
    for (const Tap& tap : taps) {
      const V weight = all(row.weight * tap.weight);
      const V index = Running::index_bits(How == Combine::max ? row.first_index + tap.position
                                                              : work.first_index + pixel);
      const Index offset = tap.position * work.channels + channel;
      for (int v = 0; v < Width; ++v) running[v].take(row, offset + v * lanes, weight, index);
    }
  }
  for (int v = 0; v < Width; ++v) {
    const Index offset = pixel * work.channels + channel + v * lanes;
    store(running[v].value, work.result + offset);
    if constexpr (How == Combine::max) {
      hn::StoreU(hn::BitCast(Integers(), running[v].winner), Integers(), work.winners + offset);
    }
  }
}

template <Combine How>
void combine_row(const WindowRow& request) {
  constexpr int together = 4;
  const WindowRow work = request;  // A copy that stores cannot alias stays in registers.
  for (Index pixel = 0; pixel + 1 < std::ssize(work.tap_starts); ++pixel) {
    Index channel = 0;
    for (; channel + together * lanes <= work.channels; channel += together * lanes) {
      combine_channels<How, together>(work, pixel, channel);
    }
    for (; channel < work.channels; channel += lanes) combine_channels<How, 1>(work, pixel, channel);
  }
}

inline void combine_windows(Combine how, const WindowRow& work) {
  switch (how) {
    case Combine::blend:
      combine_row<Combine::blend>(work);
      break;
    case Combine::max:
      combine_row<Combine::max>(work);
      break;
    case Combine::route:
      combine_row<Combine::route>(work);
      break;
  }
}

}  // namespace lamina::cpu::HWY_NAMESPACE
