#pragma once

#include "conv/chain/division.hpp"
#include "conv/chain/ring.hpp"
#include "conv/depthwise/row_filter.hpp"

namespace lamina::cpu {

/// Which of a block's convolutions.
enum Stage : std::uint8_t { expansion, filtering, projection };

/// A block's packed weights, by stage.
using BlockFilters = std::array<const float*, 3>;

/// Takes some of a block's groups through all its links, for any band of rows.
class Slice {
 public:
  /// What the slices of a kernel share.
  struct Context {
    const Node* chain;
    const Block* block;
    const CpuDevice* device;
    Division division;
    Reader* reader;
    Writer* writer;
  };

  /// `packed` has the size of each stage's filters so far. The slice adds its own to them and to `layout`.
  Slice(const Context& context, Range groups, WorkspaceLayout& layout, std::array<Index, 3>& packed);

  void pack(Stage stage, const float* weights, float* filters) const;

  void begin(const Arguments& arguments);
  /// Makes the worker's band of the result. With `partial_sums`, which lie as the result does, it goes there.
  void run(Index worker, const BlockFilters& filters, float* workspace, float* partial_sums);

 private:
  struct alignas(line_bytes) Band {
    std::vector<FilterRow> rows;
    Index result_at = 0;  ///< For what the kernel's writer is given.
  };

  [[nodiscard]] float* filtered_data(const Ring::Cursor& at) const {
    return at.workspace + filtered_rows_->place() + at.band * filtered_pixels_ * filtered_.channels;
  }
  [[nodiscard]] float* result_data(const Ring::Cursor& at) const {
    return at.workspace + bands_[at.band].result_at;
  }

  [[nodiscard]] Writer& filter_writer() const { return project_ ? filtered_rows_->writer() : *writer_; }

  void filter(const Ring::Cursor& at, Range rows, const float* filters);
  void project(const Ring::Cursor& at, Range rows, const float* filters, float* partial_sums) const;

  Writer* writer_;
  Division division_;
  Extents filtered_;  ///< With the slice's channels only.
  std::unique_ptr<Ring> ring_;
  RowFilter filter_;
  Index first_weight_ = 0;  ///< Of the depthwise convolution.
  std::unique_ptr<InnerTensor> filtered_rows_;
  Index filtered_pixels_ = 0;  ///< Of one band.
  std::unique_ptr<DenseFilter> project_;
  std::array<Index, 3> filters_at_;
  std::vector<Band> bands_;
};

}  // namespace lamina::cpu
