#pragma once

#include "conv/direct/bands.hpp"
#include "simd/packing.hpp"

namespace lamina::cpu {

/// The forms in which products read an operand: as floats, or as one or both kinds of bf16 pairs.
struct OperandForms {
  /// Its lines are the tensor's own pixels, in order, and nothing is read beyond them.
  bool lies_as_tensor = false;

  /// For a sum over channels, if not zero: channels pair with their neighbours, in groups of this many.
  Index group_channels = 0;
  /// For a sum over pixels, if not zero: pixels pair with those so far on.
  Index pixel_distance = 0;
  /// Whether the second pixel of a pair is never the first of another, so that the pairs take half the room.
  bool disjoint = false;

  [[nodiscard]] bool has_pairs() const { return group_channels > 0 || pixel_distance > 0; }
};

/// Where a block's buffers lie, and where the worker that fills them has a line's room of its own.
struct Room {
  Index worker = 0;
  float* block = nullptr;
  float* line = nullptr;
};

/// Brings an activation into a block's buffers, a line at a time, unless products can read it where it lies.
class Operand {
 public:
  /// A block has `pixels`. Its buffers are added to `layout`.
  Operand(Reader reader, const OperandForms& forms, Index pixels, InstructionSet set,
          WorkspaceLayout& layout);

  [[nodiscard]] Reader& port() { return reader_; }
  [[nodiscard]] Index channels() const { return reader_.extents().channels; }
  /// The floats that a pixel takes in `for_channel_sums`.
  [[nodiscard]] Index pitch() const { return pitch_; }
  [[nodiscard]] bool needs_staging() const { return !in_place_ || forms_.pixel_distance > 0; }
  /// The room for a line of up to so many pixels.
  [[nodiscard]] Index line_room(Index pixels) const {
    return forms_.has_pairs() ? (pixels + forms_.pixel_distance) * channels() : 0;
  }

  void stage(const Line& line, const Room& room);

  // The block in `buffers`, whose first pixel in the tensor is `first`.

  [[nodiscard]] const float* for_channel_sums(const float* buffers, Index first) const {
    return in_place_ ? reader_.in_place() + first * pitch_ : buffers + at_;
  }
  [[nodiscard]] const float* for_pixel_sums(const float* buffers, Index first) const {
    return forms_.has_pairs() ? buffers + pixel_pairs_at_ : for_channel_sums(buffers, first);
  }

 private:
  void read(Index worker, const Line& line, float* target);

  Reader reader_;
  OperandForms forms_;
  Packers packers_;
  Index pitch_;
  bool in_place_;
  Index at_ = 0;
  Index pixel_pairs_at_ = 0;
};

}  // namespace lamina::cpu
