// Winograd's transforms along one axis. They evaluate polynomials at zero, at pairs of opposite points and at
// infinity, in that order, so each follows from the points alone.

namespace lamina::cpu::HWY_NAMESPACE {

/// Calls `visit` with each number below `Count`, as a constant. The compiler unrolls a loop too late to keep
/// the arrays that it indexes out of memory.
template <Index Count, class Visit>
HWY_INLINE void unrolled(Visit visit) {
  if constexpr (Count > 0) {
    unrolled<Count - 1>(visit);
    visit(std::integral_constant<Index, Count - 1>());
  }
}

/// a + factor * b, for a factor that is known when compiling.
HWY_INLINE V plus(V a, float factor, V b) {
  if (factor == 1) return a + b;
  return factor == -1 ? a - b : hn::MulAdd(all(factor), b, a);
}

template <std::size_t Side>
class Interpolation {
 public:
  /// G without its divisors, and A.
  template <std::size_t Count>
  static HWY_INLINE Vectors<Side> evaluate(const Vectors<Count>& terms) {
    Vectors<Side> values;
    values.front() = terms.front();
    values.back() = terms.back();
    unrolled<pairs>([&](auto pair) HWY_ATTR {
      Vectors<2> halves = {terms[0], terms[1]};
      unrolled<Count - 2>([&](auto i) HWY_ATTR {
        halves[i % 2] = plus(halves[i % 2], powers[2 * pair + 1][i + 2 - i % 2], terms[i + 2]);
      });
      set_pair(values, pair, halves[0], halves[1]);
    });
    return values;
  }

  /// The transpose of `evaluate`.
  template <std::size_t Count>
  static HWY_INLINE Vectors<Count> combine(const Vectors<Side>& values) {
    Vectors<Count> terms;
    unrolled<pairs>([&](auto pair) HWY_ATTR {
      const V first = values[2 * pair + 1];
      const V second = values[2 * pair + 2];
      unrolled<Count>([&](auto i) HWY_ATTR {
        const V half = i % 2 == 0 ? first + second : first - second;
        if (pair > 0) {
          terms[i] = plus(terms[i], powers[2 * pair + 1][i], half);
        } else if (i == 0 || i == Count - 1) {
          terms[i] = half + (i == 0 ? values.front() : values.back());
        } else {
          terms[i] = half;
        }
      });
    });
    return terms;
  }

  /// Bt. Its row for a point is the polynomial that is zero at all the other points.
  static HWY_INLINE Vectors<Side> spread(const Vectors<Side>& data) {
    Vectors<Side> values;
    values.front() = apply<pairs>(vanishing[pairs], data, 0);
    values.back() = apply<pairs>(vanishing[pairs], data, 1);
    unrolled<pairs>([&](auto pair) HWY_ATTR {
      set_pair(values, pair, apply<pairs - 1>(vanishing[pair], data, 2),
               apply<pairs - 1>(vanishing[pair], data, 1));
    });
    return values;
  }

 private:
  static constexpr std::size_t pairs = Side / 2 - 1;
  using Row = std::array<float, Side>;

  /// The positive one of each pair. `combine` counts on the first being 1.
  static constexpr std::array<double, 3> roots = {1, 2, 0.5};

  static constexpr double point(std::size_t position) {
    if (position == 0) return 0;
    return position % 2 == 1 ? roots[position / 2] : -roots[position / 2 - 1];
  }

  /// In the square of the variable: for each pair the product of (x - root squared) over the others, and
  /// last that over them all.
  static constexpr std::array<Row, pairs + 1> vanishing = [] {
    std::array<Row, pairs + 1> polynomials{};
    for (std::size_t skipped = 0; skipped <= pairs; ++skipped) {
      Row& terms = polynomials[skipped];
      terms[0] = 1;
      for (std::size_t pair = 0; pair < pairs; ++pair) {
        const auto square = static_cast<float>(roots[pair] * roots[pair]);
        for (std::size_t i = pairs + 1; i-- > 0 && pair != skipped;)
          terms[i] = (i > 0 ? terms[i - 1] : 0) - square * terms[i];
      }
    }
    return polynomials;
  }();

  template <std::size_t Degree>
  static HWY_INLINE V apply(const Row& polynomial, const Vectors<Side>& data, std::size_t first) {
    V sum = data[first + 2 * Degree];
    unrolled<Degree>([&](auto i) HWY_ATTR { sum = plus(sum, polynomial[i], data[first + 2 * i]); });
    return sum;
  }

  static HWY_INLINE void set_pair(Vectors<Side>& values, std::size_t pair, V even, V odd) {
    const auto root = static_cast<float>(roots[pair]);
    values[2 * pair + 1] = plus(even, root, odd);
    values[2 * pair + 2] = plus(even, -root, odd);
  }

 public:
  /// Of each point but infinity.
  static constexpr std::array<Row, Side - 1> powers = [] {
    std::array<Row, Side - 1> table{};
    for (std::size_t position = 0; position < Side - 1; ++position) {
      table[position][0] = 1;
      for (std::size_t i = 1; i < Side; ++i)
        table[position][i] = table[position][i - 1] * static_cast<float>(point(position));
    }
    return table;
  }();

  /// What each row of G is multiplied by.
  static constexpr Row scales = [] {
    Row table{};
    for (std::size_t position = 0; position < Side; ++position) {
      double divisor = 1;
      for (std::size_t other = 0; other < Side - 1 && position < Side - 1; ++other)
        divisor *= other == position ? 1 : point(position) - point(other);
      table[position] = static_cast<float>(1 / divisor);
    }
    return table;
  }();
};

}  // namespace lamina::cpu::HWY_NAMESPACE
