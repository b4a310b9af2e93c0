#pragma once

#include "conv/chain/dense_filter.hpp"
#include "conv/chain/division.hpp"
#include "conv/chain/inner_tensor.hpp"
#include "conv/depthwise/row_filter.hpp"

namespace lamina::cpu {

/// Which of a block's convolutions.
enum Stage : std::uint8_t { expansion, filtering, projection };

/// A block's packed weights, by stage.
using BlockFilters = std::array<const float*, 3>;

/// Takes some of a block's groups through all its links, for any band of rows. The depthwise convolution's
/// data lies in a ring of padded rows.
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
    Index scratch_at = 0;
  };

  /// What a worker has in hand.
  struct Pass {
    Index worker = 0;
    Index band = 0;
    BlockFilters filters{};
    float* workspace = nullptr;
    float* partial_sums = nullptr;
    Index image = 0;
  };

  void plan_ring();

  /// The first pixel, padding included, of the place in the ring that holds this row.
  [[nodiscard]] Index ring_pixel(Index band, Index row) const {
    return band * ring_pixels_ + row % ring_rows_ * ring_columns_.size();
  }
  [[nodiscard]] float* ring_row(const Pass& pass, Index row) const {
    return pass.workspace + ring_at_ + ring_pixel(pass.band, row) * wide_.channels;
  }
  [[nodiscard]] float* filtered_data(const Pass& pass) const {
    return pass.workspace + filtered_rows_->place() + pass.band * filtered_pixels_ * filtered_.channels;
  }
  /// For what the kernel's own ports read and write.
  [[nodiscard]] float* scratch(const Pass& pass) const {
    return pass.workspace + bands_[pass.band].scratch_at;
  }
  [[nodiscard]] static Range pixels_of(const Extents& tensor, const Pass& pass, Range rows) {
    return {tensor.row_start(pass.image, 0, rows.begin), tensor.row_start(pass.image, 0, rows.end)};
  }

  void clear_padding(const Pass& pass) const;
  void fill_ring(const Pass& pass, Range rows) const;
  void expand(const Pass& pass, Range rows) const;
  [[nodiscard]] const float* wide_row(const Pass& pass, Index row) const;
  void filter(const Pass& pass, Range rows);
  void project(const Pass& pass, Range rows) const;

  Reader* reader_;
  Writer* writer_;
  bool reads_in_place_ = false;
  Division division_;
  Extents wide_;  ///< With the slice's channels only, as is the next.
  Extents filtered_;
  std::unique_ptr<DenseFilter> expand_;
  RowFilter filter_;
  std::unique_ptr<DenseFilter> project_;
  Index first_weight_ = 0;  ///< Of the depthwise convolution.
  std::array<Index, 3> filters_at_;
  std::vector<Band> bands_;

  std::unique_ptr<InnerTensor> expanded_;  ///< The rings of all bands, if an expansion fills them.
  Index ring_at_ = 0;
  Range ring_columns_;
  Index ring_rows_ = 0;
  Index ring_pixels_ = 0;            ///< Of one band.
  std::vector<Index> ring_offsets_;  ///< Of the pixels that are no padding, twice round the ring.
  std::unique_ptr<InnerTensor> filtered_rows_;
  Index filtered_pixels_ = 0;  ///< Of one band.
};

}  // namespace lamina::cpu
