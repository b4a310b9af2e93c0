// Scalar functions on vectors. Highway's own hold only on part of the number line; these hold on all of it.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE V floor(V x) { return hn::Floor(x); }

HWY_INLINE V keeping_nan(V x, V result) { return hn::IfThenElse(hn::Eq(x, x), result, x); }

/// Beyond 104 either way, a float's exponential is 0 or infinite.
HWY_INLINE V exp(V x) { return keeping_nan(x, hn::Exp(Floats(), hn::Min(hn::Max(x, all(-105)), all(104)))); }

HWY_INLINE V log(V x) {
  const V edge =
      hn::IfThenElse(hn::Eq(x, zero()), all(-infinity), all(std::numeric_limits<float>::quiet_NaN()));
  const V positive = hn::IfThenElse(hn::Lt(x, all(infinity)), hn::Log(Floats(), x), x);
  return hn::IfThenElse(hn::Gt(x, zero()), positive, edge);
}

HWY_INLINE V tanh(V x) { return keeping_nan(x, hn::Tanh(Floats(), hn::Min(hn::Max(x, all(-20)), all(20)))); }

HWY_INLINE V sigmoid(V x) { return hn::Div(all(1), hn::Add(all(1), exp(hn::Neg(x)))); }

/// The coefficients come highest power first.
template <std::size_t Count>
HWY_INLINE V polynomial(V x, const std::array<float, Count>& coefficients) {
  V total = zero();
  for (const float coefficient : coefficients) total = hn::MulAdd(total, x, all(coefficient));
  return total;
}

/// Near zero, its Taylor series; elsewhere formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7.
HWY_INLINE V erf(V x) {
  constexpr std::array series = {-1 / 1320.F, 1 / 216.F, -1 / 42.F, 1 / 10.F, -1 / 3.F, 1.F};
  constexpr std::array tail = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0.F};
  const V square = hn::Mul(x, x);
  const V small = hn::Mul(hn::Mul(x, all(2 * std::numbers::inv_sqrtpi_v<float>)), polynomial(square, series));
  const V t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.3275911F), all(1)));
  const V large = hn::CopySign(hn::NegMulAdd(polynomial(t, tail), exp(hn::Neg(square)), all(1)), x);
  return hn::IfThenElse(hn::Lt(square, all(0.25F)), small, large);
}

// Words travel through strips in the bits of floats.

HWY_INLINE hn::Vec<Words> as_words(V x) { return hn::BitCast(Words(), x); }

HWY_INLINE V add_words(V a, V b) { return hn::BitCast(Floats(), hn::Add(as_words(a), as_words(b))); }

HWY_INLINE V uniform(V word) {
  const auto top = hn::BitCast(Integers(), hn::ShiftRight<8>(as_words(word)));
  return hn::Mul(hn::ConvertTo(Floats(), top), all(0x1p-24F));
}

}  // namespace lamina::cpu::HWY_NAMESPACE
