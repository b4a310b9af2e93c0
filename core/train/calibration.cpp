#include "train/calibration.hpp"

#include <fmt/core.h>

#include "runtime/ranges.hpp"
#include "train/pinning.hpp"
#include "train/states.hpp"

namespace lamina {
namespace {

/// A plan that measures every layer, for batches of one shape.
class Survey {
 public:
  Survey(Network network, Engine& engine)
      : layers_(std::move(network.layers)),
        meter_(network.graph, outputs()),
        plan_(engine.compile(network.graph)) {}

  void run(Batch batch, const std::filesystem::path& name, LayerRanges& ranges) {
    Feeds feeds;
    for (std::size_t i = 0; i < batch.inputs.size(); ++i) feeds[input_feed(i)] = std::move(batch.inputs[i]);
    plan_->run(feeds);
    meter_.note(*plan_);
    const std::map<int, Extremes> measured = meter_.ranges();
    for (const LayerSummary& layer : layers_) {
      if (layer.output.dtype != DType::f32 || layer.output.size() == 0) continue;
      const auto found = measured.find(layer.output.id);
      if (found == measured.end()) {
        throw Error(Fault::data,
                    fmt::format("{}: layer \"{}\" gives an infinity or a NaN, so it has no range",
                                name.string(), layer.name));
      }
      Extremes& range = ranges[layer.name];
      range = {std::min(range.low, found->second.low), std::max(range.high, found->second.high)};
    }
  }

 private:
  [[nodiscard]] std::vector<Value> outputs() const {
    std::vector<Value> values;
    values.reserve(layers_.size());
    for (const LayerSummary& layer : layers_) values.push_back(layer.output);
    return values;
  }

  std::vector<LayerSummary> layers_;
  RangeMeter meter_;
  std::unique_ptr<Plan> plan_;
};

}  // namespace

LayerRanges measure_ranges(const Recipe& recipe, const Registry& registry, std::vector<Target> targets,
                           std::span<const InputFiles> inputs) {
  Engine engine(with_pins(std::move(targets), recipe.description));
  for (const Target& target : engine.targets()) {
    if (target.device->precision() == Precision::fp32) continue;
    throw Error(
        Fault::backend,
        fmt::format("ranges are measured in fp32, and \"{}\" stores less; use --backend cpu", target.name));
  }
  States states(recipe, engine);
  LayerRanges ranges;
  std::unique_ptr<Survey> survey;
  Shapes surveyed;
  for (const InputFiles& files : inputs) {
    Batch batch = read_inputs(recipe, files);
    if (batch.shapes() != surveyed) {
      surveyed = batch.shapes();
      Network network = build_step(recipe, registry, {Purpose::predict, surveyed});
      states.provide(network, Mode::inference);
      survey = std::make_unique<Survey>(std::move(network), engine);
    }
    survey->run(std::move(batch), files[0], ranges);
  }
  return ranges;
}

}  // namespace lamina
