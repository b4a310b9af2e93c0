#include "walk.hpp"

#include <cstring>

namespace lamina::cpu {
namespace {

template <class Move>
void for_each_element(const Runs<const std::byte>& source, const Runs<std::byte>& target, Index length,
                      Index runs, Move move) {
  for (Index run = 0; run < runs; ++run) {
    const Index from = source.offset + run * source.pitch;
    const Index to = target.offset + run * target.pitch;
    for (Index i = 0; i < length; ++i) move(from + i * source.step, to + i * target.step);
  }
}

template <Index Size>
auto same_type(const std::byte* source, std::byte* target) {
  return [=](Index from, Index to) { std::memcpy(target + to * Size, source + from * Size, Size); };
}

bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::bf16; }

}  // namespace

void Copier::operator()(const Runs<const std::byte>& source, const Runs<std::byte>& target, Index length,
                        Index runs) const {
  const DType common = source.dtype == target.dtype ? source.dtype : DType::bit;
  if (common == DType::i32 || common == DType::u32 || (is_real(source.dtype) && is_real(target.dtype))) {
    move_(source, target, length, runs);
  } else if (common == DType::f16) {
    for_each_element(source, target, length, runs, same_type<2>(source.data, target.data));
  } else if (common == DType::u8) {
    for_each_element(source, target, length, runs, same_type<1>(source.data, target.data));
  } else {
    for_each_element(source, target, length, runs, [&](Index from, Index to) {
      store_element(target.dtype, target.data, to, load_element(source.dtype, source.data, from));
    });
  }
}

}  // namespace lamina::cpu
