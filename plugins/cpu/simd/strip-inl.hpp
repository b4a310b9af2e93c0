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

HWY_INLINE V sum_of(V only) { return only; }

/// Adds in pairs, which keeps the chain of dependent additions short.
template <class... Rest>
HWY_INLINE V sum_of(V first, V second, Rest... rest) {
  return sum_of(rest..., first + second);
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

/// `Row` is 0, 1, 2 and so on. Loops over the rows would keep v in memory: the compiler moves an array into
/// registers only if all its indices are constants from the start.
template <Index... Row>
class StripMachine {
 public:
  HWY_INLINE explicit StripMachine(const Cursor& cursor) : cursor_(cursor) { ((v_[Row] = zero()), ...); }

  HWY_INLINE void execute(const StripStep& step) {
    switch (step.action) {
      case Action::load:
        binary(Action::load, step);
        break;
      case Action::store:
        store_rows(step);
        break;
      case Action::sum:
        add_to_total(step, v_[Row]...);
        break;
      case Action::sum_squares:
        add_to_total(step, v_[Row] * v_[Row]...);
        break;
      case Action::sum_products:
        sum_products(step);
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
    ((v_[Row] = compute(action, v_[Row], load(x + Row * x_step), load(y + Row * y_step))), ...);
  }

  HWY_INLINE void unary(Action action) {
    ((v_[Row] = compute(action, v_[Row], zero(), zero())), ...);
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
    (store(v_[Row], x + Row * cursor_.width), ...);
  }

  template <class... Terms>
  HWY_INLINE void add_to_total(const StripStep& step, Terms... terms) const {
    float* total = cursor_.address(step.x);
    store(sum_of(terms...) + load(total), total);
  }

  HWY_INLINE void sum_products(const StripStep& step) const {
    const float* y = cursor_.address(step.y);
    const Index y_step = step_of(step.y);
    add_to_total(step, v_[Row] * load(y + Row * y_step)...);
  }

  HWY_INLINE void out_of_line(const StripStep& step) {
    std::array<float, sizeof...(Row) * lanes> parked;
    (store(v_[Row], &parked[Row * lanes]), ...);
    compute_out_of_line(step.action, parked, cursor_.address(step.x), step_of(step.x));
    ((v_[Row] = load(&parked[Row * lanes])), ...);
  }

  Cursor cursor_;
  Vectors<sizeof...(Row)> v_;
};

/// Runs the rows from `first` up to `last`, a whole number of the machine's heights.
template <Index... Row>
HWY_NOINLINE void run_rows(std::integer_sequence<Index, Row...> /*rows*/, const Strip& strip, Index first, Index last) {
  const std::span<const StripStep> steps = strip.steps;
  const Index width = strip.width;
  std::array<Index, 3> offsets{};
  StripMachine<Row...> machine({strip.slots, offsets.data(), width});
  for (Index row = first; row < last; row += Index{sizeof...(Row)}) {
    for (Index column = 0; column < width; column += lanes) {
      offsets[static_cast<int>(Motion::columns)] = column;
      offsets[static_cast<int>(Motion::stream)] = row * width + column;
      for (const StripStep& step : steps) machine.execute(step);
    }
  }
}

/// The tallest machine takes what it can, and lower ones the rest.
template <Index Rows = strip_rows>
HWY_INLINE void run_from(const Strip& strip, Index first) {
  const Index last = strip.rows - (strip.rows - first) % Rows;
  if (last > first) run_rows(std::make_integer_sequence<Index, Rows>(), strip, first, last);
  if constexpr (Rows > 1) {
    if (last < strip.rows) run_from<Rows == 2 ? 1 : Rows - 2>(strip, last);
  }
}

inline void run_strip(const Strip& strip) { run_from(strip, 0); }

}  // namespace lamina::cpu::HWY_NAMESPACE
