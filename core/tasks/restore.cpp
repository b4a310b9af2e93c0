#include "tasks/restore.hpp"

#include <cmath>

#include <fmt/core.h>

namespace lamina {
namespace {

/// What identical pictures score, so that one flat picture cannot make a mean infinite.
constexpr double highest_psnr = 100;

/// BT.601 luma in the studio range, without its offset of 16.
double studio_luma(const Image& image, Index x, Index y) {
  const std::uint8_t* const pixel = &image.pixels[(y * image.width + x) * image.channels];
  return 219.0 / 255 *
         (image.channels == 1 ? pixel[0] : 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2]);
}

double luma_psnr(const Image& given, const Image& wanted, Index shaved) {
  const Index border = std::min<Index>(shaved, (std::min(wanted.width, wanted.height) - 1) / 2);
  double squares = 0;
  double count = 0;
  for (Index y = border; y < wanted.height - border; ++y) {
    for (Index x = border; x < wanted.width - border; ++x, ++count) {
      const double error = studio_luma(given, x, y) - studio_luma(wanted, x, y);
      squares += error * error;
    }
  }
  return std::min(highest_psnr, 10 * std::log10(255 * 255 * count / squares));
}

Image picture_in(const HostTensor& batch, Index sample, const Preprocessing& preprocessing) {
  return preprocessing.picture(batch, sample).value_or(Image{});
}

class Fidelity final : public Scorer {
 public:
  Fidelity(const Preprocessing* preprocessing, Index enlargement)
      : preprocessing_(preprocessing), enlargement_(enlargement) {}

  void add(std::span<const HostTensor> outputs, const Batch& batch) override {
    for (Index sample = 0; sample < batch.size(); ++sample, ++samples_) {
      const Image input = picture_in(batch.inputs[0], sample, *preprocessing_);
      const Image wanted = picture_in(batch.targets, sample, *preprocessing_);
      const Index border = enlargement_ * wanted.width / input.width;
      const double own = luma_psnr(picture_in(outputs[0], sample, *preprocessing_), wanted, border);
      const double bicubic =
          luma_psnr(resized(input, wanted.width, wanted.height, Filter::bicubic), wanted, border);
      own_total_ += own;
      bicubic_total_ += bicubic;
      if (own < bicubic && mistakes_.admits(bicubic - own)) {
        mistakes_.add({samples_, bicubic - own, fmt::format("{:.2f} dB by bicubic", bicubic),
                       fmt::format("{:.2f} dB", own)});
      }
    }
  }

  void merge(const Team& team) override {
    mistakes_.merge(team, samples_);
    samples_ = team.total(samples_);
    own_total_ = team.total(own_total_);
    bicubic_total_ = team.total(bicubic_total_);
  }

  [[nodiscard]] std::vector<Metric> metrics() const override {
    return {{"psnr", merit()}, {"bicubic_psnr", bicubic_total_ / static_cast<double>(samples_)}};
  }
  [[nodiscard]] double merit() const override { return own_total_ / static_cast<double>(samples_); }
  [[nodiscard]] Breakdown breakdown() const override { return {.mistakes = mistakes_.kept()}; }

 private:
  const Preprocessing* preprocessing_;
  Index enlargement_;
  double own_total_ = 0;
  double bicubic_total_ = 0;
  Index samples_ = 0;
  WorstMistakes mistakes_;
};

Index scale_of(const Signature& model) { return model.outputs[0][2] / model.input[2]; }

class Restore final : public Task {
 public:
  explicit Restore(Options& options)
      : enlargement_(options.get_or<Index>("enlarge", 1, {.low = 1, .high = 16})) {}

  [[nodiscard]] std::optional<std::string> objection(const Signature& model) const override {
    const Shape& input = model.input;
    if (input.size() != 4 || (input[1] != 1 && input[1] != 3))
      return "restoring needs an input of 1 or 3 channels, a height and a width";
    if (model.outputs.size() != 1) return "restoring needs a model with one output";
    const Index scale = model.outputs[0].size() == 4 ? scale_of(model) : 0;
    if (model.outputs[0] == Shape{input[0], input[1], scale * input[2], scale * input[3]}) return {};
    return fmt::format(
        "restoring needs an output like the input, {}, or a whole number of times as high and wide, "
        "but the model gives {}",
        shape_text(input), shape_text(model.outputs[0]));
  }

  [[nodiscard]] bool takes_any_size() const override { return true; }

  [[nodiscard]] TargetForm target_form(const Signature& model) const override {
    return {.size = element_count(std::span(model.outputs[0]).subspan(1)),
            .kind = TargetKind::picture,
            .scale = scale_of(model),
            .enlargement = enlargement_};
  }

  [[nodiscard]] std::optional<std::string> default_loss() const override { return "mae"; }

  [[nodiscard]] Value emit_loss(Graph& graph, const Loss& loss, const Signature& /*model*/,
                                std::span<const NamedValue> outputs, const std::string& feed) const override {
    const Value& output = outputs[0].value;
    if (loss.target_type(output.shape).dtype != DType::f32) {
      throw Error(Fault::usage, "train.loss compares classes, but the task is restore; use mae or mse");
    }
    return loss.emit(graph, output, graph.input(feed, output.shape));
  }

  [[nodiscard]] std::unique_ptr<Scorer> make_scorer(const Reading& reading) const override {
    return std::make_unique<Fidelity>(reading.preprocessing, enlargement_);
  }

  [[nodiscard]] Prediction predict(std::span<const HostTensor> outputs, const Batch& /*batch*/, Index sample,
                                   const Reading& reading) const override {
    return picture_in(outputs[0], sample, *reading.preprocessing);
  }

  [[nodiscard]] bool illustrates() const override { return true; }

  /// Restored luma gets the picture's colours, enlarged by bicubic. Adding the same to red, green and blue
  /// changes luma by that much, and leaves both chromas as they are.
  [[nodiscard]] Image illustrate(Image picture, const Prediction& prediction) const override {
    const auto& restored = std::get<Image>(prediction);
    if (restored.channels >= picture.channels) return restored;
    Image colour = resized(std::move(picture), restored.width, restored.height, Filter::bicubic);
    for (std::size_t i = 0; i < restored.pixels.size(); ++i) {
      const std::span<std::uint8_t> rgb(&colour.pixels[3 * i], 3);
      const int change = restored.pixels[i] - luma(rgb.data());
      for (std::uint8_t& value : rgb) value = nearest_level(value + change);
    }
    return colour;
  }

 private:
  Index enlargement_;
};

}  // namespace

std::unique_ptr<Task> make_restore_task(Options& options) { return std::make_unique<Restore>(options); }

}  // namespace lamina
