#pragma once

#include "tasks/detect/anchors.hpp"
#include "tasks/task.hpp"

namespace lamina {

/// Where a sample's targets lie in its row: for each anchor map a block of [anchors, fields, cells], and then
/// the edges of its objects.
class YoloTargets {
 public:
  /// A slot's first four fields are the box that it should give, as it encodes boxes. Then come these.
  static constexpr Index weight_field = 4;  ///< Of the box's error; 0 where there is no object.
  static constexpr Index class_field = 5;
  static constexpr Index fields = 6;
  /// Of a picture's objects, this many excuse the slots that overlap them. All of them are learnt.
  static constexpr Index listed_objects = 128;

  YoloTargets(std::span<const AnchorMap> maps, Signature model);

  [[nodiscard]] std::span<const AnchorMap> maps() const { return maps_; }
  [[nodiscard]] const Signature& model() const { return model_; }
  [[nodiscard]] Index block_start(std::size_t map) const { return starts_[map]; }
  /// Of [4, listed_objects]: the left edges, then the top, right and bottom ones.
  [[nodiscard]] Index edges_start() const { return starts_.back(); }
  [[nodiscard]] Index size() const { return edges_start() + 4 * listed_objects; }

  /// Fills in `targets` from `objects`.
  void operator()(Batch& batch) const;

 private:
  void assign(const Object& object, std::span<float> row) const;
  void fill_slot(const Object& object, std::size_t map, Index anchor, std::span<float> row) const;

  std::vector<AnchorMap> maps_;
  Signature model_;
  Shape starts_;
};

}  // namespace lamina
