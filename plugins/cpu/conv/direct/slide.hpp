#pragma once

#include "conv/direct/filters.hpp"
#include "conv/direct/operand.hpp"

namespace lamina::cpu {

/// The products that slide the filters over a block's data. Their rows are the block's cells.
class Slide {
 public:
  /// The block's result, if it needs a buffer, is added to `layout`.
  Slide(Writer writer, DirectFilters filters, const Bands& bands, const Operand& data, bool pairs,
        const Products& simd, WorkspaceLayout& layout);

  [[nodiscard]] Writer& port() { return writer_; }
  [[nodiscard]] const DirectFilters& filters() const { return filters_; }
  /// Whether the products leave the result in its tensor, with nothing to `write`.
  [[nodiscard]] bool finishes() const { return finishes_; }
  [[nodiscard]] Index tiles(const Block& block) const;

  void begin(const Arguments& arguments, const float* packed_filters);
  /// `cold` says that the filters are in no nearby cache.
  void multiply(const Block& block, float* buffers, const DirectFilters::Panel& panel, Range cells, bool cold,
                Prefetch* prefetch) const;
  void write(Index worker, const Line& line, float* buffers);

 private:
  struct PhaseProduct {
    std::vector<Index> runs;
    Index depth = 0;
    Index filters_at = 0;  ///< Within a panel.
    Index result_at = 0;
  };

  Writer writer_;
  DirectFilters filters_;
  const Operand* data_;
  Products simd_;
  Products::Multiply multiply_;
  Index channels_;
  bool finishes_ = false;
  std::optional<Index> result_at_;
  std::vector<PhaseProduct> phases_;
  std::vector<Index> data_cells_;
  std::vector<Index> result_cells_;
  const float* packed_ = nullptr;
};

}  // namespace lamina::cpu
