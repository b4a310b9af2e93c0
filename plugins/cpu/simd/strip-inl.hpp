// The strip machine. It works down a few rows of one vector of columns at a time, so a value for each
// channel is loaded once for all those rows, and a chain of instructions never leaves the registers.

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
    default:
      return x;
  }
}

/// The actions that need most of the registers, on values parked in memory.
inline HWY_NOINLINE void compute_out_of_line(Action action, std::span<float> values, const float* x,
                                             Index x_step) {
  for (float* v = values.data(); v != values.data() + values.size(); v += lanes, x += x_step) {
    switch (action) {
      case Action::hash:
        store(hash(load(v), load(x)), v);
        break;
      case Action::exp:
        store(exp(load(v)), v);
        break;
      case Action::log:
        store(log(load(v)), v);
        break;
      case Action::tanh:
        store(tanh(load(v)), v);
        break;
      case Action::sigmoid:
        store(sigmoid(load(v)), v);
        break;
      default:
        store(erf(load(v)), v);
    }
  }
}

/// Where the machine is in a strip.
struct Cursor {
  float* const* slots;
  const Index* offsets;  ///< By `Motion`.
  Index width;

  [[nodiscard]] HWY_INLINE float* address(const StripOperand& operand) const {
    return slots[operand.slot] + offsets[static_cast<int>(operand.motion)];
  }
};

template <int Rows>
class StripMachine {
 public:
  HWY_INLINE explicit StripMachine(const Cursor& cursor) : cursor_(cursor) { v_.fill(zero()); }

  HWY_INLINE void execute(const StripStep& step) {
    switch (step.action) {
      case Action::load:
        binary(Action::load, step);
        break;
      case Action::store:
        store_rows(step);
        break;
      case Action::sum:
        sum(v_, step);
        break;
      case Action::sum_squares:
        sum_products(v_, step);
        break;
      case Action::sum_products:
        sum_products(rows_of(step.y), step);
        break;
      case Action::negate:
        unary(Action::negate);
        break;
      case Action::abs:
        unary(Action::abs);
        break;
      case Action::floor:
        unary(Action::floor);
        break;
      case Action::sqrt:
        unary(Action::sqrt);
        break;
      case Action::uniform:
        unary(Action::uniform);
        break;
      case Action::add:
        binary(Action::add, step);
        break;
      case Action::subtract:
        binary(Action::subtract, step);
        break;
      case Action::reverse_subtract:
        binary(Action::reverse_subtract, step);
        break;
      case Action::multiply:
        binary(Action::multiply, step);
        break;
      case Action::divide:
        binary(Action::divide, step);
        break;
      case Action::reverse_divide:
        binary(Action::reverse_divide, step);
        break;
      case Action::min:
        binary(Action::min, step);
        break;
      case Action::reverse_min:
        binary(Action::reverse_min, step);
        break;
      case Action::max:
        binary(Action::max, step);
        break;
      case Action::reverse_max:
        binary(Action::reverse_max, step);
        break;
      case Action::less:
        binary(Action::less, step);
        break;
      case Action::reverse_less:
        binary(Action::reverse_less, step);
        break;
      case Action::less_equal:
        binary(Action::less_equal, step);
        break;
      case Action::reverse_less_equal:
        binary(Action::reverse_less_equal, step);
        break;
      case Action::equal:
        binary(Action::equal, step);
        break;
      case Action::add_words:
        binary(Action::add_words, step);
        break;
      case Action::multiply_add:
        ternary(Action::multiply_add, step);
        break;
      case Action::multiply_take:
        ternary(Action::multiply_take, step);
        break;
      case Action::add_product:
        ternary(Action::add_product, step);
        break;
      case Action::subtract_product:
        ternary(Action::subtract_product, step);
        break;
      case Action::select:
        ternary(Action::select, step);
        break;
      case Action::gate:
        ternary(Action::gate, step);
        break;
      default:
        out_of_line(step);
    }
  }

 private:
  [[nodiscard]] HWY_INLINE Index step_of(const StripOperand& operand) const {
    return operand.same_for_rows ? 0 : cursor_.width;
  }

  /// With a step that is a constant 0, the compiler loads that operand only once.
  HWY_INLINE void apply(Action action, const float* x, Index x_step, const float* y, Index y_step) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) v_[r] = compute(action, v_[r], load(x + r * x_step), load(y + r * y_step));
  }

  HWY_INLINE void unary(Action action) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) v_[r] = compute(action, v_[r], zero(), zero());
  }

  HWY_INLINE void with_x(Action action, const StripStep& step, const float* y, Index y_step) {
    const float* x = cursor_.address(step.x);
    if (step.x.same_for_rows) {
      apply(action, x, 0, y, y_step);
    } else {
      apply(action, x, cursor_.width, y, y_step);
    }
  }

  HWY_INLINE void binary(Action action, const StripStep& step) {
    with_x(action, step, cursor_.address(step.x), 0);
  }

  HWY_INLINE void ternary(Action action, const StripStep& step) {
    if (step.y.same_for_rows) {
      with_x(action, step, cursor_.address(step.y), 0);
    } else {
      with_x(action, step, cursor_.address(step.y), cursor_.width);
    }
  }

  HWY_INLINE void store_rows(const StripStep& step) const {
    float* x = cursor_.address(step.x);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) store(v_[r], x + r * cursor_.width);
  }

  [[nodiscard]] HWY_INLINE Vectors<Rows> rows_of(const StripOperand& operand) const {
    const float* y = cursor_.address(operand);
    Vectors<Rows> rows;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) rows[r] = load(y + r * step_of(operand));
    return rows;
  }

  template <std::size_t Count>
  HWY_INLINE void sum(const Vectors<Count>& terms, const StripStep& step) const {
    if constexpr (Count == 1) {
      float* total = cursor_.address(step.x);
      store(load(total) + terms[0], total);
    } else {
      Vectors<Count / 2> pairs;
      for (std::size_t i = 0; i < Count / 2; ++i) pairs[i] = terms[2 * i] + terms[2 * i + 1];
      sum(pairs, step);
    }
  }

  HWY_INLINE void sum_products(const Vectors<Rows>& factors, const StripStep& step) const {
    constexpr int chains = std::min(Rows, 2);
    Vectors<chains> totals;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      totals[r % chains] =
          r < chains ? v_[r] * factors[r] : hn::MulAdd(v_[r], factors[r], totals[r % chains]);
    }
    sum(totals, step);
  }

  HWY_INLINE void out_of_line(const StripStep& step) {
    std::array<float, Rows * lanes> parked;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) store(v_[r], &parked[r * lanes]);
    compute_out_of_line(step.action, parked, cursor_.address(step.x), step_of(step.x));
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) v_[r] = load(&parked[r * lanes]);
  }

  Cursor cursor_;
  Vectors<Rows> v_;
};

/// Runs as many whole groups of `Rows` as there are from `row` on, and leaves the rest to lower machines.
template <int Rows>
HWY_NOINLINE void run_rows(const Strip& strip, Index row) {
  const std::span<const StripStep> steps = strip.steps;
  const Index width = strip.width;
  std::array<Index, 3> offsets{};
  StripMachine<Rows> machine({strip.slots, offsets.data(), width});
  for (; row + Rows <= strip.rows; row += Rows) {
    for (Index column = 0; column < width; column += lanes) {
      offsets[static_cast<int>(Motion::columns)] = column;
      offsets[static_cast<int>(Motion::stream)] = row * width + column;
      for (const StripStep& step : steps) machine.execute(step);
    }
  }
  if constexpr (Rows > 1) {
    if (row < strip.rows) run_rows<Rows / 2>(strip, row);
  }
}

inline void run_strip(const Strip& strip) { run_rows<strip_rows>(strip, 0); }

}  // namespace lamina::cpu::HWY_NAMESPACE
