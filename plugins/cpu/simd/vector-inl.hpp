// The vector type that the other "-inl" files share.

namespace lamina::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using Integers = hn::RebindToSigned<Floats>;
using V = hn::Vec<Floats>;

inline constexpr Index lanes = hn::MaxLanes(Floats());
inline constexpr int vector_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

template <std::size_t Count>
using Vectors = std::array<V, Count>;

HWY_INLINE V zero() { return hn::Zero(Floats()); }
HWY_INLINE V all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE V load(const float* source) { return hn::LoadU(Floats(), source); }
HWY_INLINE void store(V value, float* target) { hn::StoreU(value, Floats(), target); }

/// a < b ? b : a. On x86 that is one instruction, which gives its second operand if either is NaN.
HWY_INLINE V maximum(V a, V b) {
  return HWY_ARCH_X86 && lanes > 1 ? hn::Max(b, a) : hn::IfThenElse(hn::Lt(a, b), b, a);
}

HWY_INLINE V minimum(V a, V b) {
  return HWY_ARCH_X86 && lanes > 1 ? hn::Min(b, a) : hn::IfThenElse(hn::Lt(b, a), b, a);
}

/// The maximum, where a NaN on either side wins.
HWY_INLINE V greater_or_nan(V a, V b) { return hn::IfThenElse(hn::Eq(b, b), maximum(a, b), b); }

}  // namespace lamina::cpu::HWY_NAMESPACE
