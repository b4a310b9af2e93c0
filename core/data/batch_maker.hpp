#pragma once

#include "data/augmentation.hpp"
#include "data/picture_store.hpp"

namespace lamina {

/// Turns a dataset's samples into batches. Several threads may fill different rows at once.
class BatchMaker {
 public:
  /// With an epoch, it augments. The dataset must outlive it.
  BatchMaker(const Dataset& dataset, const DataSettings& settings, std::uint64_t seed,
             std::optional<Index> epoch);

  /// Makes room for this many rows, in the batch's own storage if that has the shape.
  void start(Batch& batch, Index rows) const;
  /// `sample` is scratch space.
  void fill(Batch& batch, Index row, Index index, Sample& sample) const;
  /// Once all rows are filled. `number` is the batch's in its pass.
  void finish(Batch& batch, Index number) const;

 private:
  struct Row;

  void place_picture(Row& row, const Picture& picture) const;
  void place_pair(Row& row, const Image& input, const Image& clean) const;
  void place_tensors(Row& row) const;
  void place_objects(Row& row, Size whole, const Placement& placement) const;
  void place_target(Row& row) const;
  void augment_tensors(Row& row) const;
  [[nodiscard]] Grid grid(HostTensor& tensor, Index row) const;
  [[nodiscard]] Index class_id(const Row& row, double label) const;

  const Dataset& dataset_;
  TargetKind kind_;
  Preprocessing preprocessing_;
  Augmentation augmentation_;
  std::uint64_t seed_;
  std::optional<Index> epoch_;
  bool are_pictures_;
};

}  // namespace lamina
