// Applies an epilogue to a tile of registers. Each part is tested for once a tile.

namespace lamina::cpu::HWY_NAMESPACE {

/// Some pixels, and a few vectors of their channels.
template <int Rows, int Width>
using Tile = std::array<Vectors<Width>, Rows>;

/// Where a tile lies in a tensor.
struct TilePlace {
  Index first_element = 0;
  const Index* rows = nullptr;  ///< Counted from the first element.
  Index last_lanes = lanes;     ///< Those of each row's last vector that exist.
};

#if HWY_TARGET == HWY_AVX3
/// An element that the processor rounds itself, which needs AVX-512 BF16. The intrinsic could be inlined only
/// into code that is compiled for that throughout.
enum class Rounded : std::uint16_t {};

HWY_INLINE void store(V value, Rounded* target, Index count = lanes) {
  hn::Vec<Halves> halves;
  asm("vcvtneps2bf16 %1, %0" : "=v"(halves.raw) : "v"(value.raw));
  store_lanes(halves, Halves(), reinterpret_cast<std::uint16_t*>(target), count);
}
#else
using Rounded = std::uint16_t;
#endif

template <int Rows, int Width, class T>
HWY_INLINE void add_tile(Tile<Rows, Width>& tile, const T* tensor, const TilePlace& place) {
#pragma GCC unroll 16
  for (int r = 0; r < Rows; ++r) {
    const T* row = tensor + place.first_element + place.rows[r];
    for (int v = 0; v < Width - 1; ++v) tile[r][v] = hn::Add(tile[r][v], load(row + v * lanes));
    tile[r].back() = hn::Add(tile[r].back(), load(row + (Width - 1) * lanes, place.last_lanes));
  }
}

template <int Rows, int Width, class T>
HWY_INLINE void store_tile(const Tile<Rows, Width>& tile, T* tensor, const TilePlace& place) {
  tensor += place.first_element;
  const Index* const rows = place.rows;
  const Index last_lanes = place.last_lanes;
#pragma GCC unroll 16
  for (int r = 0; r < Rows; ++r) {
    T* row = tensor + rows[r];
    for (int v = 0; v < Width - 1; ++v) store(tile[r][v], row + v * lanes);
    store(tile[r].back(), row + (Width - 1) * lanes, last_lanes);
  }
}

template <bool Bf16, int Rows, int Width>
HWY_INLINE void add_activation(Tile<Rows, Width>& tile, const Activation& tensor, const TilePlace& place) {
  if (tensor.data == nullptr) return;
  if (Bf16 && tensor.stored == DType::bf16) {
    add_tile<Rows, Width>(tile, tensor.as<std::uint16_t>(), place);
  } else {
    add_tile<Rows, Width>(tile, tensor.as<float>(), place);
  }
}

HWY_INLINE V scaled(V value, V scale) { return hn::Mul(value, scale); }
HWY_INLINE V shifted(V value, V bias) { return hn::Add(value, bias); }
HWY_INLINE V leaked(V value, V slope) {
  return hn::IfThenElse(hn::Gt(value, zero()), value, hn::Mul(value, slope));
}

template <V (*Combine)(V, V), int Rows, int Width>
HWY_INLINE void combine_columns(Tile<Rows, Width>& tile, const float* values, Index first_channel,
                                Index last_lanes) {
  if (values == nullptr) return;
#pragma GCC unroll 8
  for (int v = 0; v < Width; ++v) {
    const float* source = values + first_channel + v * lanes;
    const V operand = v < Width - 1 ? load(source) : load(source, last_lanes);
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) tile[r][v] = Combine(tile[r][v], operand);
  }
}

template <V (*Combine)(V, V), int Rows, int Width>
HWY_INLINE void combine_all(Tile<Rows, Width>& tile, V operand) {
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Width; ++i)
    tile[i / Width][i % Width] = Combine(tile[i / Width][i % Width], operand);
}

/// Takes a tile through the epilogue, into its tensor. Its tensors may be bf16 with `Bf16`, which is for
/// devices that compute in it.
template <bool Bf16, int Rows, int Width>
HWY_INLINE void finish_tile(Tile<Rows, Width>& tile, const Epilogue& epilogue, const TilePlace& place,
                            Index first_channel) {
  constexpr float unbounded = std::numeric_limits<float>::infinity();
  combine_columns<scaled, Rows, Width>(tile, epilogue.scale, first_channel, place.last_lanes);
  combine_columns<shifted, Rows, Width>(tile, epilogue.bias, first_channel, place.last_lanes);
  add_activation<Bf16, Rows, Width>(tile, epilogue.residual, place);
  combine_columns<leaked, Rows, Width>(tile, epilogue.slope, first_channel, place.last_lanes);
  if (epilogue.low > -unbounded) combine_all<maximum, Rows, Width>(tile, all(epilogue.low));
  if (epilogue.high < unbounded) combine_all<minimum, Rows, Width>(tile, all(epilogue.high));
  add_activation<Bf16, Rows, Width>(tile, epilogue.shortcut, place);
  if (Bf16 && epilogue.tensor.stored == DType::bf16) {
    store_tile<Rows, Width>(tile, epilogue.tensor.as<Rounded>(), place);
  } else {
    store_tile<Rows, Width>(tile, epilogue.tensor.as<float>(), place);
  }
}

}  // namespace lamina::cpu::HWY_NAMESPACE
