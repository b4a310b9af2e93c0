#include "formats/onnx/export.hpp"

#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/model_output.hpp"
#include "cli/text.hpp"
#include "config/keys.hpp"
#include "formats/files.hpp"
#include "formats/yaml.hpp"

namespace lamina::cli {
namespace {

namespace fs = std::filesystem;

/// A config has no place for tensors, so it names a file of them, if there is one.
void write_config(const fs::path& out, const Recipe& recipe, const std::optional<fs::path>& weights) {
  Setting config = config_of(recipe.model_file({}));
  if (weights) set_key(config, {"model", "weights"}, Setting::string(weights->filename().string()));
  if (const Setting init = get_key(recipe.config, {"model", "init"}); init.kind != Setting::Kind::null)
    set_key(config, {"model", "init"}, init);
  write_atomically(out, yaml_text(config));
}

void run(Invocation& call) {
  const fs::path out = call.operands().at(1);
  const std::string format = extension_of(out);
  const bool is_config = format == ".yaml" || format == ".yml";
  if (!is_config && format != ".onnx" && format != ".safetensors") {
    throw Error(Fault::usage, out.string() + ": OUT must end in .onnx, .safetensors or .yaml");
  }
  const Recipe recipe = call.recipe();
  const std::shared_ptr<const StoredWeights> stored = recipe.load_weights();
  std::vector<fs::path> files = {out};
  if (is_config && stored) files.push_back(fs::path(out).replace_extension(".weights.safetensors"));
  for (const fs::path& file : files) refuse_to_overwrite(file, call.operands()[0], recipe, stored.get());

  if (is_config) {
    if (stored) write_safetensors(files[1], weights_of(recipe, call.registry(), stored.get()));
    write_config(out, recipe, stored ? std::optional(files[1]) : std::nullopt);
  } else {
    if (!stored)
      call.note("the model has no weights, so it is exported with those that training starts from");
    ModelFile model = recipe.model_file(weights_of(recipe, call.registry(), stored.get()));
    if (format == ".safetensors") {
      model.ranges = recipe.ranges;
      write_model_file(out, std::move(model));
    } else {
      const bool any_size = recipe.task->takes_any_size() && !call.flags().has("size");
      const OnnxInputs inputs = export_onnx(out, std::move(model), call.registry(), any_size);
      if (!inputs.any_batch) call.note("the file takes one batch size only, since the layers depend on it");
      if (any_size && !inputs.any_size)
        call.note("the file takes one size of input only, since the layers depend on it");
    }
  }
  if (call.json()) {
    print_json(files);
    return;
  }
  for (const fs::path& file : files) fmt::print("wrote {}\n", printable(file.string()));
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .operands = {"MODEL", "OUT"},
          .summary = "Writes a model as .onnx, .safetensors or .yaml, by OUT's extension.",
          .example = "lamina export runs/first/best.safetensors model.onnx",
          .flags = with_picture_flags({flag::weights, flag::size, flag::seed}),
          .run = run};
}

}  // namespace lamina::cli
