#pragma once

#include "tasks/detect/yolo_targets.hpp"

namespace lamina {

/// YOLOv3's loss: for each picture a sum over all slots, and the mean of those over the batch.
class YoloLoss final : public Loss {
 public:
  static constexpr const char* name = "yolo";

  explicit YoloLoss(Options& options);

  /// Throws, since it needs a detector's anchors.
  [[nodiscard]] Value emit(Graph& graph, const Value& prediction, const Value& target) const override;
  /// `targets` is [batch, `layout.size()`].
  [[nodiscard]] Value emit(Graph& graph, const YoloTargets& layout, std::span<const NamedValue> outputs,
                           const Value& targets) const;

 private:
  double ignore_iou_;
  double box_weight_;
  double objectness_weight_;
  double class_weight_;
};

}  // namespace lamina
