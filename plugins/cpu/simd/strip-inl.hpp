// Interprets a strip program. The running value is a block of vectors that stays in registers from step to
// step, so choosing a step costs little beside its arithmetic, and any formula makes one pass over memory.

namespace lamina::cpu::HWY_NAMESPACE {

inline constexpr Index block_vectors = vector_registers / 2;
static_assert(block_vectors * lanes <= block_floats);

HWY_INLINE V truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, all(1)); }

template <V (*Function)(V)>
HWY_NOINLINE void apply_in_memory(float* values, Index count) {
  for (Index i = 0; i < count; i += lanes) store(Function(load(values + i)), values + i);
}

/// The compiler vectorises this loop, which keeps the hash itself in one place.
HWY_NOINLINE inline void hash_in_memory(float* HWY_RESTRICT counters, const float* HWY_RESTRICT keys,
                                        Index count) {
  for (Index i = 0; i < count; ++i) {
    counters[i] = std::bit_cast<float>(
        hash_words(std::bit_cast<std::uint32_t>(counters[i]), std::bit_cast<std::uint32_t>(keys[i])));
  }
}

/// Where a block lies in the operands of each `Motion`.
using Offsets = std::array<Index, 4>;

/// `Count` vectors of elements on their way through a program. A block of one may be only part of a vector.
template <Index Count>
class Block {
 public:
  HWY_INLINE Block(std::byte* const* slots, const Offsets& offsets) : slots_(slots), offsets_(&offsets) {
    each([&](Index i) HWY_ATTR { v_[i] = zero(); });
  }

  HWY_INLINE void shorten(Index count) { count_ = count; }

  HWY_INLINE void perform(const StripStep& step) {
    // clang-format off
    switch (step.action) {
      case Action::negate: return update(step, [](V v) HWY_ATTR { return hn::Neg(v); });
      case Action::abs: return update(step, [](V v) HWY_ATTR { return hn::Abs(v); });
      case Action::floor: return call<floor>();
      case Action::sqrt: return update(step, [](V v) HWY_ATTR { return hn::Sqrt(v); });
      case Action::exp: return call<exp>();
      case Action::log: return call<log>();
      case Action::tanh: return call<tanh>();
      case Action::sigmoid: return call<sigmoid>();
      case Action::erf: return call<erf>();
      case Action::uniform: return call<uniform>();
      case Action::add: return update(step, [](V v, V x) HWY_ATTR { return v + x; });
      case Action::subtract: return update(step, [](V v, V x) HWY_ATTR { return v - x; });
      case Action::reverse_subtract: return update(step, [](V v, V x) HWY_ATTR { return x - v; });
      case Action::multiply: return update(step, [](V v, V x) HWY_ATTR { return v * x; });
      case Action::divide: return update(step, [](V v, V x) HWY_ATTR { return v / x; });
      case Action::reverse_divide: return update(step, [](V v, V x) HWY_ATTR { return x / v; });
      case Action::min: return update(step, [](V v, V x) HWY_ATTR { return minimum(v, x); });
      case Action::reverse_min: return update(step, [](V v, V x) HWY_ATTR { return minimum(x, v); });
      case Action::max: return update(step, [](V v, V x) HWY_ATTR { return maximum(v, x); });
      case Action::reverse_max: return update(step, [](V v, V x) HWY_ATTR { return maximum(x, v); });
      case Action::less: return update(step, [](V v, V x) HWY_ATTR { return truth(v < x); });
      case Action::reverse_less: return update(step, [](V v, V x) HWY_ATTR { return truth(x < v); });
      case Action::less_equal: return update(step, [](V v, V x) HWY_ATTR { return truth(v <= x); });
      case Action::reverse_less_equal: return update(step, [](V v, V x) HWY_ATTR { return truth(x <= v); });
      case Action::equal: return update(step, [](V v, V x) HWY_ATTR { return truth(v == x); });
      case Action::add_words: return update(step, [](V v, V x) HWY_ATTR { return add_words(v, x); });
      case Action::hash: return hash(step);
      case Action::multiply_add: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::MulAdd(v, x, y); });
      case Action::multiply_take: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::NegMulAdd(v, x, y); });
      case Action::add_product: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::MulAdd(x, y, v); });
      case Action::subtract_product: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::NegMulAdd(x, y, v); });
      case Action::select: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::IfThenElse(v == zero(), y, x); });
      case Action::gate: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::IfThenElseZero(x < v, y); });
      case Action::pass: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::IfThenElseZero(x < y, v); });
      case Action::gate_between: return update(step, [&](V v, V x) HWY_ATTR { return hn::IfThenElseZero(hn::And(all(step.low) < v, v < all(step.high)), x); });
      case Action::leak: return update(step, [](V v, V x) HWY_ATTR { return hn::IfThenElse(zero() < v, v, v * x); });
      case Action::leaky_gate: return update(step, [](V v, V x, V y) HWY_ATTR { return hn::IfThenElse(zero() < v, x, x * y); });
      case Action::clamp: return update(step, [&](V v) HWY_ATTR { return minimum(maximum(v, all(step.low)), all(step.high)); });
      case Action::load: return update(step, [](V /*v*/, V x) HWY_ATTR { return x; });
      case Action::load_bf16: return load_all(address<std::uint16_t>(step.x));
      case Action::store: return store_all(address(step.x));
      case Action::store_bf16: return round_all(address<std::uint16_t>(step.x));
      case Action::stream: return stream_all(address(step.x));
      case Action::sum: return accumulate(step, [](V total, V v) HWY_ATTR { return total + v; });
      case Action::sum_squares: return accumulate(step, [](V total, V v) HWY_ATTR { return hn::MulAdd(v, v, total); });
      case Action::sum_products: return accumulate(step, [](V total, V v, V y) HWY_ATTR { return hn::MulAdd(v, y, total); });
      case Action::peak: return accumulate(step, [](V peak, V v) HWY_ATTR { return greater_or_nan(peak, v); });
    }
    // clang-format on
    __builtin_unreachable();
  }

 private:
  /// An operand with `Distinct` vectors, which then repeat.
  template <Index Distinct>
  struct Row {
    static constexpr Index distinct = Distinct;
    float* start;
  };

  template <Index Turns = Count>
  static HWY_INLINE void each(auto visit) {
#pragma GCC unroll 16
    for (Index i = 0; i < Turns; ++i) visit(i);
  }

  template <class T = float>
  [[nodiscard]] HWY_INLINE T* address(StripOperand operand) const {
    return reinterpret_cast<T*>(slots_[operand.slot]) + (*offsets_)[static_cast<std::size_t>(operand.motion)];
  }

  [[nodiscard]] HWY_INLINE V get(const auto* start, Index i) const {
    return Count == 1 ? load(start, count_) : load(start + i * lanes);
  }
  template <Index Distinct>
  [[nodiscard]] HWY_INLINE V get(Row<Distinct> row, Index i) const {
    return get(row.start, i % Distinct);
  }
  HWY_INLINE void put(V value, auto* start, Index i) const {
    Count == 1 ? store(value, start, count_) : store(value, start + i * lanes);
  }

  HWY_INLINE void load_all(const auto* start) {
    each([&](Index i) HWY_ATTR { v_[i] = get(start, i); });
  }
  HWY_INLINE void store_all(auto* start) const {
    each([&](Index i) HWY_ATTR { put(v_[i], start, i); });
  }

  HWY_INLINE void round_all(std::uint16_t* start) const {
#if HWY_TARGET == HWY_AVX3
    // Highway's AVX-512 leaves this instruction out. It differs from `to_bf16` only in flushing subnormals.
    if (Count > 1 && __builtin_cpu_supports("avx512bf16")) {
      each<Count / 2>([&](Index i) HWY_ATTR {
        V both;
        asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(v_[2 * i].raw), "v"(v_[2 * i + 1].raw));
        store(both, reinterpret_cast<float*>(start) + i * lanes);
      });
      return;
    }
#endif
    store_all(start);
  }

  HWY_INLINE void stream_all(float* start) const {
    if (Count * lanes < line_floats || count_ < lanes ||
        reinterpret_cast<std::uintptr_t>(start) % line_bytes != 0) {
      store_all(start);
      return;
    }
    each([&](Index i) HWY_ATTR { hn::Stream(v_[i], Floats(), start + i * lanes); });
  }

  /// Calls `use` with a `Row` for each of the step's first `Wanted` operands.
  template <std::size_t Wanted>
  HWY_INLINE void with_rows(const StripStep& step, auto use, auto... rows) const {
    if constexpr (sizeof...(rows) == Wanted) {
      use(rows...);
    } else {
      const StripOperand operand = sizeof...(rows) == 0 ? step.x : step.y;
      if (Count > repeated_vectors && operand.motion == Motion::repeated) {
        auto* start = reinterpret_cast<float*>(slots_[operand.slot]);
        with_rows<Wanted>(step, use, rows..., Row<std::min(Count, repeated_vectors)>{start});
      } else {
        with_rows<Wanted>(step, use, rows..., Row<Count>{address(operand)});
      }
    }
  }

  /// How many vectors a formula takes after its first.
  template <class Formula>
  static constexpr std::size_t operands_of = std::size_t{std::is_invocable_v<Formula, V, V>} +
                                             2 * std::size_t{std::is_invocable_v<Formula, V, V, V>};

  template <class Formula>
  HWY_INLINE void update(const StripStep& step, Formula formula) {
    with_rows<operands_of<Formula>>(step, [&](auto... rows) HWY_ATTR {
      each([&](Index i) HWY_ATTR { v_[i] = formula(v_[i], get(rows, i)...); });
    });
  }

  template <class Formula>
  HWY_INLINE void accumulate(const StripStep& step, Formula formula) const {
    with_rows<operands_of<Formula>>(step, [&](auto totals, auto... rows) HWY_ATTR {
      constexpr Index distinct = decltype(totals)::distinct;
      each<distinct>([&](Index column) HWY_ATTR {
        V total = get(totals, column);
        each<Count / distinct>([&](Index row) HWY_ATTR {
          total = formula(total, v_[row * distinct + column], get(rows, row * distinct + column)...);
        });
        put(total, totals.start, column);
      });
    });
  }

  /// Long functions need the registers for themselves.
  HWY_INLINE void through_memory(auto change) {
    alignas(line_bytes) std::array<float, Count * lanes> values;
    each([&](Index i) HWY_ATTR { store(v_[i], &values[i * lanes]); });
    change(values.data());
    each([&](Index i) HWY_ATTR { v_[i] = load(&values[i * lanes]); });
  }

  template <V (*Function)(V)>
  HWY_INLINE void call() {
    through_memory([](float* values) HWY_ATTR { apply_in_memory<Function>(values, Count * lanes); });
  }

  HWY_INLINE void hash(const StripStep& step) {
    alignas(line_bytes) std::array<float, Count * lanes> keys;
    with_rows<1>(step, [&](auto row) HWY_ATTR {
      each([&](Index i) HWY_ATTR { store(get(row, i), &keys[i * lanes]); });
    });
    through_memory([&](float* values) HWY_ATTR { hash_in_memory(values, keys.data(), Count * lanes); });
  }

  std::byte* const* slots_;
  const Offsets* offsets_;
  Index count_ = lanes;  ///< Of the elements in a block of one vector.
  Vectors<Count> v_;
};

/// Runs as many blocks of `Count` vectors as there are from `offsets` on, and advances it past them.
template <Index Count>
HWY_NOINLINE HWY_FLATTEN void run_blocks(const Strip& strip, Offsets& offsets) {
  constexpr Index size = Count * lanes;
  auto& [streamed, cyclic, repeated, still] = offsets;
  const auto [steps, slots, length, period, phase] = strip;
  const Index advance = size < period ? size : size % period;
  Block<Count> block(slots, offsets);
  for (Index left = length - streamed; left >= (Count == 1 ? 1 : size); left -= size) {
    if (Count == 1) block.shorten(std::min(lanes, left));
    for (const StripStep& step : steps) block.perform(step);
    streamed += size;
    cyclic += cyclic + advance < period ? advance : advance - period;
    if (Count == 1) repeated += size;
  }
}

inline void run_strip(const Strip& strip) {
  Offsets offsets = {0, strip.phase, 0, 0};
  if (strip.length >= block_vectors * lanes) run_blocks<block_vectors>(strip, offsets);
  if (strip.length - offsets[0] >= repeated_vectors * lanes) run_blocks<repeated_vectors>(strip, offsets);
  if (strip.length > offsets[0]) run_blocks<1>(strip, offsets);
}

}  // namespace lamina::cpu::HWY_NAMESPACE
