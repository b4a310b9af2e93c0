#include "tasks/detect/yolo_loss.hpp"

namespace lamina {
namespace {

/// Binary cross-entropy of a logit. Written so, its derivative is finite everywhere and right at 0.
Expr entropy(const Expr& logit, const Expr& wanted) {
  const Expr above = logit > 0;
  return select(above, logit, 0) - logit * wanted + log(1 + exp(select(above, -logit, logit)));
}

/// One anchor map's outputs and targets, each as [batch, anchors, fields, cells].
class Slots {
 public:
  Slots(Graph& graph, const YoloTargets& layout, std::size_t index, const Value& output, const Value& targets)
      : graph_(graph), layout_(layout), map_(layout.maps()[index]), shape_(output.shape) {
    const Index anchors = std::ssize(map_.anchors);
    const Index cells = shape_[2] * shape_[3];
    given_ = reshape(graph, output, {shape_[0], anchors, shape_[1] / anchors, cells});
    wanted_ = reshape(
        graph, slice(graph, targets, 1, layout.block_start(index), anchors * YoloTargets::fields * cells),
        {shape_[0], anchors, YoloTargets::fields, cells});
    edges_ = reshape(graph, slice(graph, targets, 1, layout.edges_start(), 4 * YoloTargets::listed_objects),
                     {shape_[0], 4, YoloTargets::listed_objects, 1});
    weight_ = slice(graph, wanted_, 2, YoloTargets::weight_field, 1);
  }

  [[nodiscard]] Value box_error() const {
    const Value given = slice(graph_, given_, 2, 0, 4);
    const Value wanted = slice(graph_, wanted_, 2, 0, 4);
    const Expr is_logit = map_.bounds_sizes ? Expr(1) : coordinate(2) < 2;
    return sum_all(
        graph_, weight_ * select(is_logit, entropy(given, wanted), (given - wanted) * (given - wanted) / 2));
  }

  [[nodiscard]] Value objectness_error(double ignore_iou) const {
    const Expr has_object = weight_ > 0;
    const Expr counts = select(has_object, 1, best_overlap() <= ignore_iou);
    return sum_all(graph_, counts * entropy(field(objectness_field), has_object));
  }

  [[nodiscard]] Value class_error() const {
    const Value logits = slice(graph_, given_, 2, first_class_field, map_.classes(shape_));
    const Expr is_class = equal(coordinate(2), slice(graph_, wanted_, 2, YoloTargets::class_field, 1));
    return sum_all(graph_, (weight_ > 0) * entropy(logits, is_class));
  }

 private:
  /// Of the slots' boxes or of the objects, along one axis.
  struct Span {
    Value first;
    Value last;
  };

  [[nodiscard]] Value field(Index index) const { return slice(graph_, given_, 2, index, 1); }

  /// Along x for 0, and along y for 1.
  [[nodiscard]] Span box_span(int direction) const {
    const int axis = 3 - direction;
    HostTensor places = HostTensor::zeros({given_.shape[3]});
    for (Index cell = 0; cell < places.size(); ++cell) {
      const auto [row, column] = std::div(cell, shape_[3]);
      places.set(cell, static_cast<double>(direction == 0 ? column : row));
    }
    HostTensor sides = HostTensor::zeros({given_.shape[1], 1, 1});
    for (Index i = 0; i < sides.size(); ++i)
      sides.set(i, direction == 0 ? map_.anchors[i].width : map_.anchors[i].height);

    const double cell_size =
        static_cast<double>(layout_.model().input[axis]) / static_cast<double>(shape_[axis]);
    const Expr centre = (graph_.constant(places) + map_.offset_in_cell<Expr>(field(direction))) * cell_size;
    const Expr half = graph_.constant(sides) * map_.share_of_anchor<Expr>(field(2 + direction)) / 2;
    const std::vector<Value> ends = evaluate(graph_, {{centre - half}, {centre + half}});
    return {ends[0], ends[1]};
  }

  /// Each slot's highest intersection over union with any object. No gradient passes its comparison.
  [[nodiscard]] Value best_overlap() const {
    Expr common = 1;
    Expr box_area = 1;
    Expr object_area = 1;
    for (const int direction : {0, 1}) {
      const Span box = box_span(direction);
      const Span object{slice(graph_, edges_, 1, direction, 1), slice(graph_, edges_, 1, 2 + direction, 1)};
      common = common * max(min(box.last, object.last) - max(box.first, object.first), 0);
      box_area = box_area * (box.last - box.first);
      object_area = object_area * (object.last - object.first);
    }
    return reduce(graph_, Reducer::max, common / max(box_area + object_area - common, 1e-9), {2});
  }

  Graph& graph_;
  const YoloTargets& layout_;
  const AnchorMap& map_;
  Shape shape_;  ///< The output's own.
  Value given_;
  Value wanted_;
  Value weight_;
  Value edges_;  ///< [batch, 4, objects, 1]
};

}  // namespace

YoloLoss::YoloLoss(Options& options)
    : ignore_iou_(options.get_or("ignore_iou", 0.7, zero_to_one)),
      box_weight_(options.get_or("box", 1.0, non_negative)),
      objectness_weight_(options.get_or("objectness", 1.0, non_negative)),
      class_weight_(options.get_or("class", 1.0, non_negative)) {}

Value YoloLoss::emit(Graph& /*graph*/, const Value& /*prediction*/, const Value& /*target*/) const {
  throw Error(Fault::usage, "the loss yolo is for task: detect");
}

Value YoloLoss::emit(Graph& graph, const YoloTargets& layout, std::span<const NamedValue> outputs,
                     const Value& targets) const {
  Expr total = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Slots slots(graph, layout, i, outputs[i].value, targets);
    total = total + slots.box_error() * box_weight_;
    total = total + slots.objectness_error(ignore_iou_) * objectness_weight_;
    total = total + slots.class_error() * class_weight_;
  }
  return map(graph, total / static_cast<double>(targets.shape[0]));
}

}  // namespace lamina
