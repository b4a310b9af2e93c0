#include "conv/direct/operand.hpp"

namespace lamina::cpu {

Operand::Operand(Reader reader, const OperandForms& forms, Index pixels, InstructionSet set,
                 WorkspaceLayout& layout)
    : reader_(std::move(reader)),
      forms_(forms),
      packers_(packers_for(set)),
      pitch_(forms.group_channels > 0 ? channels() / forms.group_channels * ceil_div(forms.group_channels, 2)
                                      : channels()),
      in_place_(forms.lies_as_tensor &&
                (forms.has_pairs() ? 2 * pitch_ == channels() && reader_.is_bare(DType::bf16)
                                   : reader_.is_bare())) {
  if (!in_place_ && (forms.group_channels > 0 || !forms.has_pairs())) at_ = layout.reserve(pixels * pitch_);
  if (forms.pixel_distance > 0)
    pixel_pairs_at_ = layout.reserve(ceil_div(pixels, forms.disjoint ? 2 : 1) * channels());
}

void Operand::read(Index worker, const Line& line, float* target) {
  target = std::fill_n(target, line.zeros_before * channels(), 0.F);
  reader_.read(worker, line.pixels, target);
  std::fill_n(target + line.pixels.size() * channels(), line.zeros_after * channels(), 0.F);
}

void Operand::stage(const Line& line, const Room& room) {
  if (!forms_.has_pairs()) {
    read(room.worker, line, room.block + at_ + line.place * pitch_);
    return;
  }
  const Index apart = forms_.pixel_distance;
  const Index pixels = line.size();
  // The second halves of the last pairs lie past the line.
  const Index overhang = forms_.disjoint ? round_up(pixels, 2 * apart) - pixels : apart;
  const float* source = room.line;
  if (reader_.is_bare() && line.pixels.size() == pixels + overhang) {
    source = reader_.in_place() + line.pixels.begin * channels();
  } else {
    read(room.worker, {0, line.zeros_before, line.pixels, line.zeros_after + overhang}, room.line);
  }

  if (const Index width = forms_.group_channels; width > 0 && !in_place_)
    packers_.pair_neighbours(
        {source, room.block + at_ + line.place * pitch_, pixels * channels() / width, width});
  if (apart == 0) return;
  float* const pairs = room.block + pixel_pairs_at_;
  const Index distance = apart * channels();
  packers_.pair_apart(
      forms_.disjoint
          ? FloatRuns{source, pairs + line.place / 2 * channels(), ceil_div(pixels, 2 * apart), distance}
          : FloatRuns{source, pairs + line.place * channels(), 1, pixels * channels()},
      distance);
}

}  // namespace lamina::cpu
