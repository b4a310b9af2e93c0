#include "walk.hpp"

#include <cstring>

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

}  // namespace

void copy_run(const Run<const std::byte>& source, const Run<std::byte>& target, Index length) {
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
