#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/model_output.hpp"
#include "cli/text.hpp"
#include "train/calibration.hpp"

namespace lamina::cli {
namespace {

void run(Invocation& call) {
  const auto out = call.flags().find<std::string>("out");
  if (!out || !is_model_file(*out))
    throw Error(Fault::usage, "give --out FILE.safetensors, for the model with its ranges");
  const Recipe recipe =
      read_recipe(without_unknown_loss(call.trained_source(), call.registry()), call.registry());
  require_weights(recipe);
  const std::shared_ptr<const StoredWeights> stored = recipe.load_weights();
  refuse_to_overwrite(*out, call.operands()[0], recipe, stored.get());
  const std::vector<InputFiles> inputs =
      list_inputs(std::span(call.operands()).subspan(1), recipe.description.inputs.size());

  ModelFile model = recipe.model_file(weights_of(recipe, call.registry(), stored.get()));
  model.ranges = measure_ranges(recipe, call.registry(), call.open(recipe.backends, Mode::inference), inputs);
  const std::size_t layers = model.ranges.size();
  write_model_file(*out, std::move(model));
  if (call.json()) {
    print_json(std::vector<std::filesystem::path>{*out});
    return;
  }
  fmt::print("wrote {}, with the ranges of {} layers over {} input{}\n", printable(*out), layers,
             inputs.size(), inputs.size() == 1 ? "" : "s");
}

}  // namespace

Command calibrate_command() {
  return {.name = "calibrate",
          .operands = {"MODEL", "IMAGES..."},
          .summary = "Stores each layer's range in a model, for devices that compute in fixed point.",
          .example = "lamina calibrate model.onnx photos/ --out calibrated.safetensors",
          .flags = with_picture_flags({{"out", "FILE", "the .safetensors file to write"},
                                       flag::weights,
                                       flag::size,
                                       flag::backend,
                                       flag::threads}),
          .run = run};
}

}  // namespace lamina::cli
