// Compiles a chain of steps into a loop. It goes down the rows of a strip a few vectors of columns at a time,
// so that rowwise operands and sums stay in registers.

namespace lamina::cpu::HWY_NAMESPACE {

HWY_INLINE V truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, all(1)); }

/// The new value of v. Each use has a constant action, so the switch costs nothing.
HWY_INLINE V compute(Action action, V v, V x, V y) {
  switch (action) {
    case Action::negate:
      return hn::Neg(v);
    case Action::abs:
      return hn::Abs(v);
    case Action::floor:
      return hn::Floor(v);
    case Action::sqrt:
      return hn::Sqrt(v);
    case Action::add:
      return v + x;
    case Action::subtract:
      return v - x;
    case Action::reverse_subtract:
      return x - v;
    case Action::multiply:
      return v * x;
    case Action::divide:
      return v / x;
    case Action::reverse_divide:
      return x / v;
    case Action::min:
      return minimum(v, x);
    case Action::reverse_min:
      return minimum(x, v);
    case Action::max:
      return maximum(v, x);
    case Action::reverse_max:
      return maximum(x, v);
    case Action::less:
      return truth(hn::Lt(v, x));
    case Action::reverse_less:
      return truth(hn::Lt(x, v));
    case Action::less_equal:
      return truth(hn::Le(v, x));
    case Action::reverse_less_equal:
      return truth(hn::Le(x, v));
    case Action::equal:
      return truth(hn::Eq(v, x));
    case Action::multiply_add:
      return hn::MulAdd(v, x, y);
    case Action::multiply_take:
      return hn::NegMulAdd(v, x, y);
    case Action::add_product:
      return hn::MulAdd(x, y, v);
    case Action::subtract_product:
      return hn::NegMulAdd(x, y, v);
    case Action::select:
      return hn::IfThenElse(hn::Eq(v, zero()), y, x);
    case Action::gate:
      return hn::IfThenElseZero(hn::Lt(x, v), y);
    case Action::add_words:
      return add_words(v, x);
    case Action::uniform:
      return uniform(v);
    case Action::hash:
      return hash(v, x);
    case Action::exp:
      return exp(v);
    case Action::log:
      return log(v);
    case Action::tanh:
      return tanh(v);
    case Action::sigmoid:
      return sigmoid(v);
    case Action::erf:
      return erf(v);
    default:
      return x;
  }
}

/// One step's operands, for `Count` vectors of columns.
template <Link Form, Index Count>
class LinkState {
 public:
  HWY_INLINE LinkState(const StripStep& step, float* const* slots) : x_(slots[step.x]), y_(slots[step.y]) {}

  HWY_INLINE void enter(Index column) {
    for (Index i = 0; i < Count; ++i) {
      if (Form.x_rowwise) held_x_[i] = load(x_ + column + i * lanes);
      if (Form.y_rowwise) held_y_[i] = load(y_ + column + i * lanes);
    }
  }

  HWY_INLINE V apply(V v, Index offset, Index i) {
    constexpr int operands = operand_count(Form.action);
    const V x =
        Form.x_rowwise ? held_x_[i] : operand(operands > 0 && Form.action != Action::store, x_ + offset);
    const V y = Form.y_rowwise ? held_y_[i] : operand(operands > 1, y_ + offset);
    switch (Form.action) {
      case Action::store:
        store(v, x_ + offset);
        return v;
      case Action::sum:
        held_x_[i] = x + v;
        return v;
      case Action::sum_squares:
        held_x_[i] = hn::MulAdd(v, v, x);
        return v;
      case Action::sum_products:
        held_x_[i] = hn::MulAdd(v, y, x);
        return v;
      default:
        return compute(Form.action, v, x, y);
    }
  }

  HWY_INLINE void leave(Index column) const {
    for (Index i = 0; i < Count && is_sum(Form.action); ++i) store(held_x_[i], x_ + column + i * lanes);
  }

 private:
  static HWY_INLINE V operand(bool used, const float* address) { return used ? load(address) : zero(); }

  float* x_;
  const float* y_;
  Vectors<Count> held_x_;
  Vectors<Count> held_y_;
};

template <Index Count, class... States>
HWY_INLINE void run_states(Index rows, Index width, States... states) {
  for (Index column = 0; column < width; column += Count * lanes) {
    (states.enter(column), ...);
    for (Index offset = column; offset < rows * width; offset += width) {
#pragma GCC unroll 4
      for (Index i = 0; i < Count; ++i) {
        V v = zero();
        ((v = states.apply(v, offset + i * lanes, i)), ...);
      }
    }
    (states.leave(column), ...);
  }
}

template <Link... Links, std::size_t... Position>
HWY_INLINE void run_links(const StripStep* steps, const Strip& strip,
                          std::index_sequence<Position...> /*positions*/) {
  // More columns at once are kinder to the processor's prefetcher, but only long chains are worth compiling
  // twice.
  if constexpr (sizeof...(Links) > 3) {
    if (strip.width % (wide_strip_vectors * lanes) == 0) {
      run_states<wide_strip_vectors>(strip.rows, strip.width,
                                     LinkState<Links, wide_strip_vectors>(steps[Position], strip.slots)...);
      return;
    }
  }
  constexpr Index narrow = lanes < line_floats ? 2 : 1;
  run_states<narrow>(strip.rows, strip.width, LinkState<Links, narrow>(steps[Position], strip.slots)...);
}

template <Link... Links>
void run_chain(const StripStep* steps, const Strip& strip) {
  run_links<Links...>(steps, strip, std::make_index_sequence<sizeof...(Links)>());
}

template <Link... Links>
Chain chain() {
  static constexpr std::array links = {Links...};
  return {links, run_chain<Links...>};
}

}  // namespace lamina::cpu::HWY_NAMESPACE
