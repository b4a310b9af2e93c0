#pragma once

#include "conv/chain/link.hpp"

namespace lamina::cpu {

/// The part of a workspace that holds some pixels, and some channels, of a tensor between two links of a
/// chain. To the map that makes that tensor, it is a small tensor of its own.
class InnerTensor {
 public:
  /// Whether the link's map treats all pixels alike, so that it need not know which of them it is given.
  [[nodiscard]] static bool takes(const ChainLink& link);

  InnerTensor(const Node& chain, const ChainLink& link, Range channels, Index pixels, WorkspaceLayout& layout,
              const CpuDevice& device);

  /// Takes the chain's arguments.
  void begin(const Arguments& arguments);

  /// In the workspace.
  [[nodiscard]] Index place() const { return place_; }
  /// It writes the pixels of this tensor, and may be given them in their own place.
  [[nodiscard]] Writer& writer() const { return *writer_; }

 private:
  /// One of the chain's inputs, from some way in.
  struct Operand {
    std::size_t input = 0;
    Index skipped_bytes = 0;
  };

  Index channels_;
  Index place_;
  std::vector<Operand> operands_;
  Arguments arguments_;
  std::unique_ptr<Writer> writer_;
};

}  // namespace lamina::cpu
