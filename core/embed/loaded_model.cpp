#include "embed/loaded_model.hpp"

#include <algorithm>
#include <mutex>

#include <fmt/core.h>

#include "embed/pixels.hpp"
#include "runtime/backends.hpp"
#include "train/benchmark.hpp"
#include "train/builtins.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

/// Plugins register, and drivers start, one at a time: neither was written to meet itself.
std::mutex starting;

Predictor::Note warner(const ModelOptions& options) {
  if (options.on_warning) return options.on_warning;
  return [](const std::string& message) { fmt::print(stderr, "lamina: {}\n", message); };
}

void check(const ModelOptions& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw Error(Fault::usage, fmt::format("ModelOptions::{}", rule));
  };
  require(options.threads >= 0 && options.threads <= 4096, "threads must be from 0 to 4096");
  require(options.top >= 1, "top must be at least 1");
  require(options.tile.value_or(1) >= 1, "tile must be at least 1");
}

LoadedPlugins extend(Registry& registry, const ModelOptions& options) {
  check(options);
  if (options.register_with) options.register_with(registry);
  std::unique_lock lock(starting);
  LoadedPlugins plugins = load_plugins(registry, options.plugins);
  lock.unlock();
  std::ranges::for_each(plugins.refusals(), warner(options));
  return plugins;
}

bool has_one_size(const Recipe& recipe) {
  const auto is_fixed = [](const ModelInput& input) {
    return std::ranges::count(input.extents, std::optional<Index>()) == 0;
  };
  return !recipe.task->takes_any_size() && std::ranges::all_of(recipe.description.inputs, is_fixed);
}

Recipe trained_recipe(const fs::path& file, const ModelOptions& options, const Registry& registry) {
  Setting weights = Setting::string(options.weights);
  weights.origin.source = "ModelOptions::weights";
  const ModelSource source =
      open_model(file, options.overrides, registry, options.weights.empty() ? nullptr : &weights);
  Recipe recipe = read_recipe(without_unknown_loss(with_stored_classes(source), registry), registry);
  if (!recipe.has_weights()) {
    recipe.fail({"model"},
                "the model has no weights; set ModelOptions::weights, or open a .safetensors file "
                "that `lamina train` wrote");
  }
  if (recipe.imported_weights && !has_one_size(recipe)) {
    // They reach the devices only with the first input, by when the caller may have written over the file.
    const StoredWeights& stored = *recipe.imported_weights;
    recipe.imported_weights =
        std::make_shared<StoredWeights>(stored.file(), holding_all(get_all(stored.tensors())));
  }
  if (!options.backends.empty()) recipe.backends = options.backends;
  return recipe;
}

std::vector<Target> open_devices(const Registry& registry, const Recipe& recipe, const ModelOptions& options,
                                 const LoadedPlugins& plugins) {
  std::vector<std::string> skipped;
  std::unique_lock lock(starting);
  std::vector<Target> targets =
      open_backends(registry, recipe.backends, {.threads = options.threads, .precision = options.precision},
                    plugins.where_looked(), [&](const std::string& reason) { skipped.push_back(reason); });
  lock.unlock();
  for (const std::string& reason : skipped)
    warner(options)(fmt::format("skipped a backend: {}", reason.substr(0, reason.find('\n'))));
  return targets;
}

/// A caller can fill these structs by hand, and nothing later would look.
HostTensor checked(HostTensor tensor, const std::string& name) {
  const Index bytes = byte_count(tensor.dtype, tensor.size());
  if (std::ssize(tensor.bytes) == bytes) return tensor;
  throw Error(Fault::usage,
              fmt::format("{}: {} of shape {} takes {} bytes, but the tensor has {}", name,
                          dtype_name(tensor.dtype), shape_text(tensor.shape), bytes, tensor.bytes.size()));
}

Image checked(Image image) {
  const bool has_form = image.width > 0 && image.height > 0 && (image.channels == 1 || image.channels == 3);
  if (has_form && image.pixels.size() == std::uint64_t{1} * image.width * image.height * image.channels)
    return image;
  throw Error(Fault::usage,
              fmt::format("the image is {}x{} with {} channels and {} bytes; it needs 1 or 3 channels, "
                          "and a byte for each of every pixel's",
                          image.width, image.height, image.channels, image.pixels.size()));
}

}  // namespace

Model::Loaded::Loaded(const fs::path& file, const ModelOptions& options)
    : registry_(builtin_registry()),
      plugins_(extend(registry_, options)),
      recipe_(trained_recipe(file, options, registry_)),
      runner_(recipe_, registry_, open_devices(registry_, recipe_, options, plugins_)),
      predictor_(runner_, options.top, options.tile, warner(options)) {
  // Weights that do not fit, and a backend that declines, then come to light here and not at the first frame.
  if (has_one_size(recipe_)) runner_.reserve(std::array{choose_workload(recipe_, false, {})});
}

Predictor::Job Model::Loaded::prepare(Input input) {
  const std::size_t wanted = recipe_.description.inputs.size();
  if (input.further.size() + 1 != wanted) {
    throw Error(Fault::usage, fmt::format("the model has {} input{}, but was given {}", wanted,
                                          wanted == 1 ? "" : "s", input.further.size() + 1));
  }
  Predictor::Job job = start(input);
  if (job.to_restore) return job;
  for (HostTensor& tensor : input.further) {
    const std::string name =
        fmt::format("input \"{}\"", recipe_.description.inputs[job.batch.inputs.size()].name);
    add_tensor(recipe_, checked(std::move(tensor), name), name, job.batch);
  }
  return job;
}

Predictor::Job Model::Loaded::start(Input& input) {
  if (auto* tensor = std::get_if<HostTensor>(&input.first)) {
    Predictor::Job job{.name = "the input", .is_tensor = true};
    add_tensor(recipe_, checked(std::move(*tensor), job.name), job.name, job.batch);
    return job;
  }
  const auto* file = std::get_if<fs::path>(&input.first);
  if (file == nullptr || !is_tensor_file(*file)) predictor_.expect_pictures();
  if (file != nullptr) return predictor_.read({*file});
  if (const auto* pixels = std::get_if<Pixels>(&input.first)) return predictor_.take(copy_of(*pixels));
  return predictor_.take(checked(std::get<Image>(std::move(input.first))));
}

Answer Model::Loaded::answer(Predictor::Job job) {
  predictor_.infer(job);
  predictor_.interpret(job);
  return {std::move(job.outputs), std::move(job.samples)};
}

}  // namespace lamina
