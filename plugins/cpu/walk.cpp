#include "walk.hpp"

#include <algorithm>
#include <cstring>

#include <lamina/bf16.hpp>

namespace lamina::cpu {
namespace {

template <Index Size>
void move_elements(const Run<const std::byte>& source, const Run<std::byte>& target, Index length) {
  const std::byte* from = source.data + source.offset * Size;
  std::byte* to = target.data + target.offset * Size;
  const Index from_step = source.step * Size;
  const Index to_step = target.step * Size;
  if (from_step == Size && to_step == Size) {
    std::memcpy(to, from, length * Size);
  } else if (from_step == 0 && to_step == Size) {
    std::array<std::byte, Size> element;
    std::memcpy(element.data(), from, Size);
    for (Index i = 0; i < length; ++i) std::memcpy(to + i * Size, element.data(), Size);
  } else {
    for (Index i = 0; i < length; ++i) std::memcpy(to + i * to_step, from + i * from_step, Size);
  }
}

template <class From, class To>
void convert_elements(const Run<const std::byte>& source, const Run<std::byte>& target, Index length,
                      auto convert) {
  const From* from = reinterpret_cast<const From*>(source.data) + source.offset;
  std::transform(from, from + length, reinterpret_cast<To*>(target.data) + target.offset, convert);
}

}  // namespace

void copy_run(const Run<const std::byte>& source, const Run<std::byte>& target, Index length) {
  const auto converts = [&](DType from, DType to) {
    return source.dtype == from && target.dtype == to && source.step == 1 && target.step == 1;
  };
  if (converts(DType::f32, DType::bf16))
    return convert_elements<float, std::uint16_t>(source, target, length, [](float x) { return to_bf16(x); });
  if (converts(DType::bf16, DType::f32))
    return convert_elements<std::uint16_t, float>(source, target, length,
                                                  [](std::uint16_t x) { return from_bf16(x); });
  switch (source.dtype == target.dtype ? source.dtype : DType::bit) {
    case DType::f32:
    case DType::i32:
    case DType::u32:
      move_elements<4>(source, target, length);
      break;
    case DType::f16:
    case DType::bf16:
      move_elements<2>(source, target, length);
      break;
    case DType::u8:
      move_elements<1>(source, target, length);
      break;
    case DType::bit:
      for (Index i = 0; i < length; ++i) {
        store_element(target.dtype, target.data, target.offset + i * target.step,
                      load_element(source.dtype, source.data, source.offset + i * source.step));
      }
  }
}

}  // namespace lamina::cpu
