#include <algorithm>

#include <fmt/core.h>

#include "model/head.hpp"
#include "tasks/detect/average_precision.hpp"
#include "tasks/detect/drawing.hpp"
#include "tasks/detect/heads.hpp"
#include "tasks/detect/suppression.hpp"
#include "tasks/detect/yolo_loss.hpp"

namespace lamina {
namespace {

/// Which of a picture's boxes count.
struct Cut {
  double conf;
  Index max_boxes;
};

constexpr Cut for_people{0.25, std::numeric_limits<Index>::max()};
constexpr Cut for_scoring{0.005, 100};

/// The model finds objects, and gives a box and a class for each.
class Detect final : public Task {
 public:
  explicit Detect(Options& options)
      : head_(read_head(options)),
        suppression_(options),
        conf_(options.find<double>("conf", zero_to_one)),
        max_boxes_(options.find<Index>("max_boxes", positive)) {}

  [[nodiscard]] std::optional<std::string> objection(const Signature& model) const override {
    if (model.input.size() != 4) return "detecting needs a model that takes pictures";
    return head_->objection(model);
  }

  void set_classes(ModelDescription& description, Index count) const override {
    const std::span<const AnchorMap> maps = head_->maps();
    const std::vector<std::size_t> heads = head_layers(description);
    if (maps.empty() || heads.size() != maps.size()) {
      throw Error(Fault::usage, "it needs the head darknet, and a convolution of its own for each output");
    }
    for (std::size_t i = 0; i < maps.size(); ++i)
      set_width(description.layers[heads[i]], std::ssize(maps[i].anchors) * (first_class_field + count));
  }

  void start_head(std::size_t head, HostTensor& fresh, const HostTensor* replaced) const override {
    if (head >= head_->maps().size()) return;
    const AnchorMap& map = head_->maps()[head];
    const Index anchors = std::ssize(map.anchors);
    const Index classes = map.classes({1, fresh.shape[0]});
    if (classes < 1) return;
    const bool inherits =
        replaced != nullptr && replaced->shape[0] % anchors == 0 && map.classes({1, replaced->shape[0]}) > 0;
    const Index row = fresh.size() / fresh.shape[0];
    for (Index anchor = 0; anchor < anchors; ++anchor) {
      const std::span<float> slot =
          fresh.values().subspan(anchor * fresh.size() / anchors, fresh.size() / anchors);
      if (fresh.shape.size() == 1) lower_expectations(slot, classes);
      // Where objects are, and how large, does not depend on what they are called.
      if (inherits) {
        std::copy_n(replaced->values().begin() + anchor * replaced->size() / anchors, first_class_field * row,
                    slot.begin());
      }
    }
  }

  [[nodiscard]] TargetForm target_form(const Signature& model) const override {
    return {.size = YoloTargets(head_->maps(), model).size(),
            .classes = head_->classes(model),
            .kind = TargetKind::boxes};
  }

  [[nodiscard]] std::function<void(Batch&)> encoder(const Signature& model) const override {
    if (head_->maps().empty()) return {};
    return YoloTargets(head_->maps(), model);
  }

  [[nodiscard]] std::optional<std::string> default_loss() const override {
    if (head_->maps().empty()) return {};
    return YoloLoss::name;
  }

  [[nodiscard]] Value emit_loss(Graph& graph, const Loss& loss, const Signature& model,
                                std::span<const NamedValue> outputs, const std::string& feed) const override {
    const auto* yolo = dynamic_cast<const YoloLoss*>(&loss);
    if (yolo == nullptr)
      throw Error(Fault::usage, fmt::format("a detector needs the loss {}", YoloLoss::name));
    const YoloTargets layout(head_->maps(), model);
    return yolo->emit(graph, layout, outputs, graph.input(feed, {model.input[0], layout.size()}));
  }

  [[nodiscard]] std::unique_ptr<Scorer> make_scorer(const Reading& reading) const override {
    const auto finder = [this](std::span<const HostTensor> outputs, const Batch& batch, Index sample) {
      return find(outputs, batch, sample, for_scoring);
    };
    return make_average_precision(finder, reading, for_people.conf);
  }

  [[nodiscard]] Prediction predict(std::span<const HostTensor> outputs, const Batch& batch, Index sample,
                                   const Reading& reading) const override {
    Detections detections;
    for (const auto& [id, score, box] : find(outputs, batch, sample, for_people)) {
      detections.push_back({{id, reading.class_name(id), score},
                            batch.placements.empty() ? box : to_picture(box, batch.placements[sample])});
    }
    return detections;
  }

  [[nodiscard]] bool illustrates() const override { return true; }

  [[nodiscard]] Image illustrate(Image picture, const Prediction& prediction) const override {
    return with_detections(std::move(picture), std::get<Detections>(prediction), lettering_);
  }

 private:
  /// Nearly all slots are empty. A head that starts at even odds spends its first steps on learning just
  /// that.
  static void lower_expectations(std::span<float> biases, Index classes) {
    constexpr float objectness_logit = -4.6F;
    biases[objectness_field] += objectness_logit;
    for (float& bias : biases.subspan(first_class_field)) bias -= std::log(static_cast<float>(classes));
  }

  /// In the input's pixels, and clipped to the part of it that shows the picture.
  [[nodiscard]] std::vector<Candidate> find(std::span<const HostTensor> outputs, const Batch& batch,
                                            Index sample, const Cut& defaults) const {
    Signature model{batch.inputs[0].shape};
    for (const HostTensor& output : outputs) model.outputs.push_back(output.shape);
    const Box shown = batch.placements.empty() ? Size{model.input[3], model.input[2]}.box()
                                               : batch.placements[sample].target;
    const double conf = conf_.value_or(defaults.conf);
    std::vector<Candidate> found = head_->candidates(model, outputs, sample, conf);
    std::erase_if(found, [&](const Candidate& candidate) { return overlap(candidate.box, shown) == 0; });
    found = suppression_.survivors(found, conf, max_boxes_.value_or(defaults.max_boxes));
    for (Candidate& candidate : found) candidate.box = intersection(candidate.box, shown);
    return found;
  }

  std::unique_ptr<Head> head_;
  Suppression suppression_;
  std::optional<double> conf_;
  std::optional<Index> max_boxes_;
  Lettering lettering_;
};

}  // namespace

std::unique_ptr<Task> make_detect_task(Options& options) { return std::make_unique<Detect>(options); }

}  // namespace lamina
