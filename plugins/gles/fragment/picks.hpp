#pragma once

#include "fragment/passes.hpp"

namespace lamina::gles {

/// A tensor that only rearranges others. It is drawn when it is read, in the geometry that its reader needs,
/// so a run of copies and reshapes costs one pass at most, and none if it ends by moving whole texels.
class Picks {
 public:
  explicit Picks(const Tensor& whole);
  /// No input may have a fill.
  Picks(const Node& copy, std::span<const Picks> inputs);

  [[nodiscard]] bool has_fill() const { return has_fill_; }
  [[nodiscard]] Extremes bounds() const;
  /// One that holds every element as it is now, if the sources have one in common.
  [[nodiscard]] std::optional<Codec> common_codec() const;

  /// The sources' own planes, if they already hold such a tensor.
  [[nodiscard]] std::optional<Tensor> view(const Geometry& geometry) const;
  void draw(Script& script, const Tensor& result) const;

 private:
  struct Pick {
    int source = -1;  ///< None stands for the fill.
    int element = 0;
  };
  struct Lane {
    Plane plane;
    Index lane = 0;
  };

  void copy_region(const CopyRegion& region, const Node& copy, const Picks& input, int first_source);
  /// Where each channel comes from, if nothing else moves. Otherwise nothing.
  [[nodiscard]] std::vector<Lane> channel_sources(const Geometry& geometry) const;
  [[nodiscard]] std::vector<Term> listed_terms(Script& script, const Geometry& geometry, Index plane) const;

  std::vector<Tensor> sources_;
  std::vector<Pick> picks_;  ///< In row-major order.
  float fill_ = 0;
  bool has_fill_ = false;
};

}  // namespace lamina::gles
