// Winograd's transforms along one axis, and the loop that applies one along both axes of many tiles.

namespace lamina::cpu::HWY_NAMESPACE {

/// a + factor * b.
HWY_INLINE V plus(V a, float factor, V b) { return hn::MulAdd(all(factor), b, a); }
HWY_INLINE V minus(V a, float factor, V b) { return hn::NegMulAdd(all(factor), b, a); }

/// Interpolates at 0, 1, -1 and infinity.
struct Winograd2 {
  static HWY_INLINE Vectors<4> data(const Vectors<4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
  }
  static HWY_INLINE Vectors<4> filter(const Vectors<3>& g) {
    const V even = (g[0] + g[2]) * all(0.5F);
    return {g[0], plus(even, 0.5F, g[1]), minus(even, 0.5F, g[1]), g[2]};
  }
  static HWY_INLINE Vectors<2> result(const Vectors<4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
  }
  static HWY_INLINE Vectors<4> result_adjoint(const Vectors<2>& y) {
    return {y[0], y[0] + y[1], y[0] - y[1], y[1]};
  }
  static HWY_INLINE Vectors<3> filter_adjoint(const Vectors<4>& u) {
    const V sum = u[1] + u[2];
    return {plus(u[0], 0.5F, sum), (u[1] - u[2]) * all(0.5F), plus(u[3], 0.5F, sum)};
  }
};

/// Interpolates at 0, 1, -1, 2, -2 and infinity.
struct Winograd4 {
  static HWY_INLINE Vectors<6> data(const Vectors<6>& d) {
    const V even1 = minus(d[4], 4, d[2]);
    const V odd1 = minus(d[3], 4, d[1]);
    const V even2 = d[4] - d[2];
    const V odd2 = d[3] - d[1];
    return {plus(even2, 4, d[0] - d[2]), even1 + odd1,          even1 - odd1,
            plus(even2, 2, odd2),        minus(even2, 2, odd2), minus(d[5] - d[3], 4, odd2)};
  }
  static HWY_INLINE Vectors<6> filter(const Vectors<3>& g) {
    const V even1 = (g[0] + g[2]) * all(-1 / 6.F);
    const V even2 = plus(g[0], 4, g[2]) * all(1 / 24.F);
    return {g[0] * all(0.25F),           minus(even1, 1 / 6.F, g[1]),  plus(even1, 1 / 6.F, g[1]),
            plus(even2, 1 / 12.F, g[1]), minus(even2, 1 / 12.F, g[1]), g[2]};
  }
  static HWY_INLINE Vectors<4> result(const Vectors<6>& m) {
    const V sum1 = m[1] + m[2];
    const V difference1 = m[1] - m[2];
    const V sum2 = m[3] + m[4];
    const V difference2 = m[3] - m[4];
    return {m[0] + sum1 + sum2, plus(difference1, 2, difference2), plus(sum1, 4, sum2),
            plus(difference1, 8, difference2) + m[5]};
  }
  static HWY_INLINE Vectors<6> result_adjoint(const Vectors<4>& y) {
    const V even1 = y[0] + y[2];
    const V odd1 = y[1] + y[3];
    const V even2 = plus(y[0], 4, y[2]);
    const V odd2 = plus(y[1], 4, y[3]);
    return {y[0], even1 + odd1, even1 - odd1, plus(even2, 2, odd2), minus(even2, 2, odd2), y[3]};
  }
  static HWY_INLINE Vectors<3> filter_adjoint(const Vectors<6>& u) {
    const V sum1 = (u[1] + u[2]) * all(-1 / 6.F);
    const V sum2 = u[3] + u[4];
    return {plus(plus(sum1, 0.25F, u[0]), 1 / 24.F, sum2),
            plus((u[2] - u[1]) * all(1 / 6.F), 1 / 12.F, u[3] - u[4]), plus(sum1, 1 / 6.F, sum2) + u[5]};
  }
};

template <std::size_t In, std::size_t Out>
using AxisTransform = Vectors<Out> (*)(const Vectors<In>&);

template <std::size_t In, std::size_t Out, AxisTransform<In, Out> Transform>
HWY_INLINE void transform_tile(const Tiles<const float> source, const Tiles<float> target,
                               bool zero_last_column) {
  std::array<Vectors<Out>, In> columns;
  const float* from = source.data;
#pragma GCC unroll 8
  for (std::size_t j = 0; j < In; ++j, from += source.column) {
    Vectors<In> column;
    for (Index i = 0; i < Index{In}; ++i) column[i] = load(from + i * source.row);
    if (In < Out && j == In - 1 && zero_last_column) column.fill(zero());
    columns[j] = Transform(column);
  }
  float* to = target.data;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Out; ++i, to += target.row) {
    Vectors<In> row;
    for (std::size_t j = 0; j < In; ++j) row[j] = columns[j][i];
    const Vectors<Out> transformed = Transform(row);
    for (Index j = 0; j < Index{Out}; ++j) store(transformed[j], to + j * target.column);
  }
}

/// A tile's last vector of channels goes first: what it writes past its entry is then written over.
template <std::size_t In, std::size_t Out, AxisTransform<In, Out> Transform>
void transform_tiles(const TileTransform& request) {
  const TileTransform work = request;  // A copy that stores cannot alias stays in registers.
  for (Index tile = 0; tile < work.tiles; ++tile) {
    for (Index channel = round_up(work.channels, lanes) - lanes; channel >= 0; channel -= lanes) {
      Tiles<const float> source = work.source;
      Tiles<float> target = work.target;
      source.data += tile * source.tile + channel;
      target.data += tile * target.tile + channel;
      transform_tile<In, Out, Transform>(source, target, work.zero_last_column);
    }
  }
}

template <class Form, std::size_t M = std::tuple_size_v<decltype(Form::result({}))>>
WinogradTransforms transforms() {
  return {.data = transform_tiles<M + 2, M + 2, Form::data>,
          .filter = transform_tiles<3, M + 2, Form::filter>,
          .result = transform_tiles<M + 2, M, Form::result>,
          .result_adjoint = transform_tiles<M, M + 2, Form::result_adjoint>,
          .filter_adjoint = transform_tiles<M + 2, 3, Form::filter_adjoint>};
}

}  // namespace lamina::cpu::HWY_NAMESPACE
