#pragma once

#include "conv/chain/dense_filter.hpp"
#include "conv/chain/inner_tensor.hpp"

namespace lamina::cpu {

/// The few rows of a tensor that a window covers as it goes down a band, with zeros for their padding. The
/// chain's first convolution makes them, or else its reader gives them.
class Ring {
 public:
  struct Size {
    Range channels;
    Range columns;  ///< Padding included.
    Index rows = 0;
    Index bands = 0;
    bool needs_padding = true;
  };

  /// Where a worker is.
  struct Cursor : ChainWorker {
    const float* filters = nullptr;  ///< The ring's own.
    Index image = -1;
    Index filled = 0;  ///< No row before this is made again.
  };

  /// `maker` is the first link, if that makes the tensor.
  Ring(const Node& chain, const std::optional<ChainLink>& maker, Reader& reader, const Size& size,
       WorkspaceLayout& layout, const CpuDevice& device);

  [[nodiscard]] Index filter_floats() const { return filter_ ? filter_->filter_floats() : 0; }
  void pack(const float* weights, float* filters) const { filter_->pack(weights, filters); }

  void begin(const Arguments& arguments);
  /// Makes these rows available. Within an image, they must not go back.
  void cover(Cursor& cursor, Index image, Range rows) const;
  /// It starts at the first of the ring's columns.
  [[nodiscard]] const float* row(const Cursor& cursor, Index y) const;

 private:
  /// The first pixel, padding included, of the place that holds a row.
  [[nodiscard]] Index pixel_of(Index band, Index y) const {
    return band * band_pixels_ + y % rows_ * columns_.size();
  }
  [[nodiscard]] float* place_of(const Cursor& cursor, Index y) const {
    return cursor.workspace + place_ + pixel_of(cursor.band, y) * tensor_.channels;
  }

  void clear_padding(const Cursor& cursor) const;
  [[nodiscard]] const float* data_for(const Cursor& cursor, Range rows) const;
  void make(const Cursor& cursor, Range rows) const;

  Reader* reader_;
  Extents tensor_;  ///< With the ring's channels only.
  Range columns_;
  Index rows_;
  Index band_pixels_;
  bool reads_in_place_;
  Index place_ = 0;

  std::unique_ptr<DenseFilter> filter_;
  std::unique_ptr<InnerTensor> made_;
  std::vector<Index> offsets_;    ///< Of the pixels that are no padding, twice round the ring.
  std::vector<Index> staged_at_;  ///< For each band, the filter's data.
};

}  // namespace lamina::cpu
