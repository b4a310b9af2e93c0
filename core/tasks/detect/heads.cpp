#include "tasks/detect/heads.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace lamina {
namespace {

/// One box's numbers, which lie a step apart in a tensor.
struct Fields {
  const float* first;
  Index step;

  double operator[](Index field) const { return first[field * step]; }
};

/// A broken model's boxes may be inside out or not finite, and could then be neither compared nor drawn.
void propose(std::vector<Candidate>& candidates, const Candidate& candidate) {
  const Box& box = candidate.box;
  if (std::isfinite(box.area()) && box.width() > 0 && box.height() > 0) candidates.push_back(candidate);
}

std::string shapes_text(const Signature& model) {
  std::vector<std::string> texts(model.outputs.size());
  std::ranges::transform(model.outputs, texts.begin(), [](const Shape& shape) { return shape_text(shape); });
  return fmt::to_string(fmt::join(texts, ", "));
}

/// The raw maps of YOLOv3 and its kin.
class DarknetHead final : public Head {
 public:
  explicit DarknetHead(Options& task) : maps_(read_anchor_maps(task)) {}

  [[nodiscard]] std::optional<std::string> objection(const Signature& model) const override {
    if (model.outputs.size() != maps_.size()) {
      return fmt::format("\"masks\" must give the anchors of each of the model's {} outputs, but has {}",
                         model.outputs.size(), maps_.size());
    }
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      const Shape& shape = model.outputs[i];
      const Index anchors = std::ssize(maps_[i].anchors);
      if (shape.size() == 4 && classes(model) > 0 &&
          shape[1] == anchors * (first_class_field + classes(model)))
        continue;
      return fmt::format(
          "output {} must be [batch, {} * (5 + classes), rows, columns], but the model gives {}", i, anchors,
          shapes_text(model));
    }
    return {};
  }

  [[nodiscard]] Index classes(const Signature& model) const override {
    return maps_[0].classes(model.outputs[0]);
  }

  [[nodiscard]] std::vector<Candidate> candidates(const Signature& model, std::span<const HostTensor> outputs,
                                                  Index sample, double threshold) const override {
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < maps_.size(); ++i)
      decode(maps_[i], model.input, outputs[i], sample, threshold, found);
    return found;
  }

  [[nodiscard]] std::span<const AnchorMap> maps() const override { return maps_; }

 private:
  static void decode(const AnchorMap& map, const Shape& input, const HostTensor& output, Index sample,
                     double threshold, std::vector<Candidate>& found) {
    const Index classes = map.classes(output.shape);
    const Index columns = output.shape[3];
    const Index cells = output.shape[2] * columns;
    const double cell_height = static_cast<double>(input[2]) / static_cast<double>(output.shape[2]);
    const double cell_width = static_cast<double>(input[3]) / static_cast<double>(columns);
    const float* values = output.values().data() + sample * output.shape[1] * cells;
    for (const Anchor& anchor : map.anchors) {
      for (Index cell = 0; cell < cells; ++cell) {
        const Fields slot{values + cell, cells};
        const double objectness = sigmoid(slot[objectness_field]);
        if (objectness <= threshold) continue;
        const auto [row, column] = std::div(cell, columns);
        const Box box = box_around((static_cast<double>(column) + map.offset_in_cell(slot[0])) * cell_width,
                                   (static_cast<double>(row) + map.offset_in_cell(slot[1])) * cell_height,
                                   map.share_of_anchor(slot[2]) * anchor.width,
                                   map.share_of_anchor(slot[3]) * anchor.height);
        for (Index id = 0; id < classes; ++id) {
          const double score = objectness * sigmoid(slot[first_class_field + id]);
          if (score > threshold) propose(found, {id, score, box});
        }
      }
      values += (first_class_field + classes) * cells;
    }
  }

  std::vector<AnchorMap> maps_;
};

/// A table of boxes that the model has decoded: centres and sides in the input's pixels, then probabilities.
struct Table {
  const char* name;
  const char* form;
  int box_axis;
  int field_axis;
  Index first_class;  ///< If it is 5, objectness comes before it.
  Index anchors;      ///< The boxes of a cell in the published models.

  [[nodiscard]] bool fits(const Shape& shape) const {
    return shape.size() == 3 && shape[field_axis] > first_class;
  }

  /// Whether it has as many boxes as grids with strides from 4 or 8 up to 32 or 64 give.
  [[nodiscard]] bool is_typical(const Signature& model) const {
    const Shape& shape = model.outputs[0];
    const auto boxes = [&](Index stride) {
      return anchors * ceil_div(model.input[2], stride) * ceil_div(model.input[3], stride);
    };
    if (!fits(shape)) return false;
    const Index rest = shape[box_axis] - boxes(8) - boxes(16) - boxes(32);
    return rest == 0 || rest == boxes(4) || rest == boxes(64);
  }
};

/// Each as it is published, and then transposed.
constexpr std::array tables = {Table{"yolov5", "[batch, boxes, 5 + classes]", 1, 2, 5, 3},
                               Table{"yolov8", "[batch, 4 + classes, boxes]", 2, 1, 4, 1},
                               Table{"yolov5", "[batch, 5 + classes, boxes]", 2, 1, 5, 3},
                               Table{"yolov8", "[batch, boxes, 4 + classes]", 1, 2, 4, 1}};

/// Rounding may take a probability a little above 1.
constexpr double largest_probability = 1.01;

class DecodedHead final : public Head {
 public:
  /// Without a table, it goes by the number of boxes.
  explicit DecodedHead(const Table* table) : given_(table) {}

  [[nodiscard]] std::optional<std::string> objection(const Signature& model) const override {
    const Table* typical = recognised(model);
    if (given_ == nullptr && typical == nullptr) {
      return fmt::format(
          "outputs of {} do not show how they hold boxes; give --head yolov5 for {}, --head "
          "yolov8 for {}, or task.anchors for Darknet's maps",
          shapes_text(model), tables[0].form, tables[1].form);
    }
    const Table& table = table_of(model);
    // Older exports of YOLOv5 also give the maps that the table was made from.
    const bool alone = std::all_of(model.outputs.begin() + 1, model.outputs.end(),
                                   [](const Shape& shape) { return shape.size() == 5; });
    const bool is_other = typical != nullptr && typical != &table;
    if (alone && !is_other && table.fits(model.outputs[0])) return {};
    return fmt::format("the head {} needs one output of {}, but the model gives {}{}", table.name, table.form,
                       shapes_text(model), is_other ? fmt::format(", as {} does", typical->name) : "");
  }

  [[nodiscard]] Index classes(const Signature& model) const override {
    const Table& table = table_of(model);
    return model.outputs[0][table.field_axis] - table.first_class;
  }

  [[nodiscard]] std::vector<Candidate> candidates(const Signature& model, std::span<const HostTensor> outputs,
                                                  Index sample, double threshold) const override {
    const Table& table = table_of(model);
    const Shape& shape = model.outputs[0];
    const Shape steps = {shape[1] * shape[2], shape[2], 1};
    const float* values = outputs[0].values().data() + sample * steps[0];
    std::vector<Candidate> found;
    for (Index box = 0; box < shape[table.box_axis]; ++box) {
      const Fields row{values + box * steps[table.box_axis], steps[table.field_axis]};
      const double objectness = table.first_class > objectness_field ? row[objectness_field] : 1;
      for (Index field = table.first_class; field < shape[table.field_axis]; ++field) {
        const double score = objectness * row[field];
        if (objectness > largest_probability || row[field] > largest_probability) {
          throw Error(Fault::data,
                      fmt::format("the output is not {}'s {}: it has {:.4g} in the place of a probability",
                                  table.name, table.form, std::max(objectness, row[field])));
        }
        if (score > threshold)
          propose(found, {field - table.first_class, score, box_around(row[0], row[1], row[2], row[3])});
      }
    }
    return found;
  }

 private:
  static const Table* recognised(const Signature& model) {
    const auto typical = [&](const Table& table) { return table.is_typical(model); };
    return std::ranges::count_if(tables, typical) == 1 ? std::ranges::find_if(tables, typical) : nullptr;
  }

  [[nodiscard]] const Table& table_of(const Signature& model) const {
    const Table* typical = recognised(model);
    if (given_ == nullptr) return *typical;
    return typical != nullptr && typical->first_class == given_->first_class ? *typical : *given_;
  }

  const Table* given_;
};

}  // namespace

std::unique_ptr<Head> read_head(Options& task) {
  const std::string name =
      task.choice("head", {"auto", "darknet", "yolov3", tables[0].name, tables[1].name}, "auto");
  if (name == "darknet" || name == "yolov3" || (name == "auto" && task.has("anchors")))
    return std::make_unique<DarknetHead>(task);
  const auto* table = std::ranges::find_if(tables, [&](const Table& one) { return name == one.name; });
  return std::make_unique<DecodedHead>(table == tables.end() ? nullptr : table);
}

}  // namespace lamina
