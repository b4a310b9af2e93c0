#include "tasks/detect/yolo_targets.hpp"

#include <algorithm>

#include "tasks/detect/candidate.hpp"

namespace lamina {

YoloTargets::YoloTargets(std::span<const AnchorMap> maps, Signature model)
    : maps_(maps.begin(), maps.end()), model_(std::move(model)), starts_(maps.size() + 1) {
  for (std::size_t i = 0; i < maps_.size(); ++i) {
    const Shape& output = model_.outputs[i];
    starts_[i + 1] = starts_[i] + std::ssize(maps_[i].anchors) * fields * output[2] * output[3];
  }
}

void YoloTargets::operator()(Batch& batch) const {
  // A device may have been told where this tensor lies, so its storage is kept.
  batch.targets.dtype = DType::f32;
  batch.targets.shape = {std::ssize(batch.objects), size()};
  batch.targets.bytes.assign(byte_count(DType::f32, batch.targets.size()), std::byte{});
  std::span<float> row = batch.targets.values();
  for (const std::vector<Object>& objects : batch.objects) {
    Index listed = 0;
    for (const Object& object : objects) {
      const Box& box = object.box;
      if (box.width() <= 0 || box.height() <= 0) continue;
      assign(object, row);
      if (listed == listed_objects) continue;
      Index place = edges_start() + listed++;
      for (const double edge : {box.left, box.top, box.right, box.bottom}) {
        row[place] = static_cast<float>(edge);
        place += listed_objects;
      }
    }
    row = row.subspan(size());
  }
}

/// An object goes to the anchor that is nearest in shape, in every map that has it.
void YoloTargets::assign(const Object& object, std::span<float> row) const {
  const Box& box = object.box;
  const auto likeness = [&](const Anchor& anchor) {
    return overlap({0, 0, anchor.width, anchor.height}, {0, 0, box.width(), box.height()});
  };
  double best = 0;
  for (const AnchorMap& map : maps_)
    best = std::max(best, likeness(std::ranges::max(map.anchors, {}, likeness)));
  for (std::size_t map = 0; map < maps_.size(); ++map) {
    const std::vector<Anchor>& anchors = maps_[map].anchors;
    const auto nearest = std::ranges::max_element(anchors, {}, likeness);
    if (likeness(*nearest) > best * (1 - 1e-9)) fill_slot(object, map, nearest - anchors.begin(), row);
  }
}

void YoloTargets::fill_slot(const Object& object, std::size_t map, Index anchor, std::span<float> row) const {
  const AnchorMap& form = maps_[map];
  const Shape& output = model_.outputs[map];
  struct Side {
    Index cell;
    double position;  ///< What the logistic function should give.
    double size;
    double share_of_input;
  };
  const auto side = [&](int axis, double first, double last, double anchor_size) {
    const auto extent = static_cast<double>(model_.input[axis]);
    const double centre = (first + last) / 2 / extent * static_cast<double>(output[axis]);
    const Index cell = std::clamp<Index>(static_cast<Index>(centre), 0, output[axis] - 1);
    const double ratio = (last - first) / anchor_size;
    return Side{
        cell, std::clamp((centre - static_cast<double>(cell) + (form.reach - 1) / 2) / form.reach, 0.0, 1.0),
        form.bounds_sizes ? std::min(std::sqrt(ratio) / 2, 1.0) : std::log(ratio),
        std::min((last - first) / extent, 1.0)};
  };
  const Side x = side(3, object.box.left, object.box.right, form.anchors[anchor].width);
  const Side y = side(2, object.box.top, object.box.bottom, form.anchors[anchor].height);
  // Small boxes count up to twice as much as large ones.
  const double weight = 2 - x.share_of_input * y.share_of_input;

  const Index cells = output[2] * output[3];
  Index place = starts_[map] + anchor * fields * cells + y.cell * output[3] + x.cell;
  for (const double value :
       {x.position, y.position, x.size, y.size, weight, static_cast<double>(object.id)}) {
    row[place] = static_cast<float>(value);
    place += cells;
  }
}

}  // namespace lamina
