// Loads and stores of part of a vector, and of bf16. None touches memory past its `count` elements.

namespace lamina::cpu::HWY_NAMESPACE {

using Halves = hn::Rebind<std::uint16_t, Floats>;

/// Whether masked loads and stores of `T` leave the other lanes' memory alone, at full speed.
template <class T>
inline constexpr bool has_masks = HWY_TARGET == HWY_AVX3 || (HWY_TARGET == HWY_AVX2 && sizeof(T) == 4);

/// The other lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D tag, const hn::TFromD<D>* source, Index count) {
  if constexpr (has_masks<hn::TFromD<D>>) {
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, source);
  } else {
    if (count == lanes) return hn::LoadU(tag, source);
    std::array<hn::TFromD<D>, lanes> part{};
    std::copy_n(source, count, part.data());
    return hn::LoadU(tag, part.data());
  }
}

template <class D>
HWY_INLINE void store_lanes(hn::Vec<D> value, D tag, hn::TFromD<D>* target, Index count) {
  if (HWY_TARGET != HWY_AVX3 && count == lanes) {
    hn::StoreU(value, tag, target);
  } else if constexpr (has_masks<hn::TFromD<D>>) {
    hn::BlendedStore(value, hn::FirstN(tag, count), tag, target);
  } else {
    std::array<hn::TFromD<D>, lanes> part;
    hn::StoreU(value, tag, part.data());
    std::copy_n(part.data(), count, target);
  }
}

HWY_INLINE V widen(hn::Vec<Halves> bf16) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), bf16)));
}

/// Rounds as `to_bf16` does.
HWY_INLINE hn::Vec<Halves> to_halves(V value) {
  const auto bits = hn::BitCast(Words(), value);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Words(), 1));
  const auto rounded =
      hn::IfThenElse(hn::RebindMask(Words(), hn::Eq(value, value)), bits + odd + hn::Set(Words(), 0x7FFF),
                     hn::Or(bits, hn::Set(Words(), 0x400000)));
  return hn::DemoteTo(Halves(), hn::BitCast(Integers(), hn::ShiftRight<16>(rounded)));
}

HWY_INLINE V load(const std::uint16_t* bf16) { return widen(hn::LoadU(Halves(), bf16)); }
HWY_INLINE void store(V value, std::uint16_t* bf16) { hn::StoreU(to_halves(value), Halves(), bf16); }

// `count` is from 1 to `lanes`.

HWY_INLINE V load(const float* source, Index count) { return load_lanes(Floats(), source, count); }
HWY_INLINE V load(const std::uint16_t* bf16, Index count) { return widen(load_lanes(Halves(), bf16, count)); }
HWY_INLINE void store(V value, float* target, Index count) { store_lanes(value, Floats(), target, count); }
HWY_INLINE void store(V value, std::uint16_t* bf16, Index count) {
  store_lanes(to_halves(value), Halves(), bf16, count);
}

}  // namespace lamina::cpu::HWY_NAMESPACE
