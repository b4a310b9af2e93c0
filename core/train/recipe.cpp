#include "train/recipe.hpp"

#include "config/keys.hpp"

namespace lamina {
namespace {

/// `model.classes` rebuilds the heads, for a number of classes or for as many as the data names.
void fit_heads(Recipe& recipe, Options& model) {
  const Setting* classes = model.raw("classes");
  if (classes == nullptr) return;
  DataSettings& data = recipe.data;
  const bool counts = classes->text == "auto";
  if (counts && data.classes.empty() && data.train) data.classes = data.train->class_names();
  if (counts && data.classes.empty()) {
    model.fail("classes", "\"auto\" needs data.classes, or a data.train that names its classes");
  }
  const Index count = counts ? std::ssize(data.classes) : model.get<Index>("classes", extent_range);
  try {
    recipe.task->set_classes(recipe.description, count);
  } catch (const Error& error) {
    model.fail("classes", error.what());
  }
}

/// Darknet's own weights are read with its network, and safetensors by name.
std::optional<std::filesystem::path> read_weights_file(Options& model, const ModelSource& source) {
  std::ignore = model.find<std::filesystem::path>("import");
  auto file = model.find<std::filesystem::path>("weights");
  const bool was_imported = source.weights && file && source.weights->file() == *file;
  return was_imported ? std::nullopt : file;
}

}  // namespace

void Recipe::fail(const std::vector<std::string>& key, const std::string& message) const {
  const Setting* nearest = &config;
  for (const std::string& name : key) {
    const Setting* item = nearest->find(name);
    if (item == nullptr) break;
    nearest = item;
  }
  nearest->origin.fail(message);
}

std::shared_ptr<const StoredWeights> Recipe::load_weights() const {
  return weights_file ? std::make_shared<StoredWeights>(*weights_file) : imported_weights;
}

ModelFile Recipe::model_file(NamedTensors weights) const {
  const Setting written_task = get_key(config, {"task"});
  return {.description = description,
          .task = written_task.kind == Setting::Kind::null ? Setting::string(task_name) : written_task,
          .loss = get_key(config, {"train", "loss"}),
          .preprocessing = data.preprocessing.setting(),
          .classes = data.classes,
          .tensors = std::move(weights)};
}

Recipe read_recipe(const ModelSource& source, const Registry& registry) {
  Options root(source.config);
  const Catalog<Factory<Task>> tasks = builtin_tasks();
  std::unique_ptr<Task> task = make_or(root.section("task"), tasks, "classify");
  if (!root.has("model")) root.fail_missing("model");
  Options& model = root.section("model");
  Options& train = root.section("train");
  const ModelDescription description = read_description(model, registry);
  DataSettings data = read_data_settings(root.section("data"), description.inputs, registry);
  TrainSettings settings = read_train_settings(train, *task, registry);
  if (!train.has("batch")) settings.batch = description.inputs[0].batch.value_or(settings.batch);

  Recipe recipe{.task_name = root.section("task").get_or<std::string>("type", "classify"),
                .task = std::move(task),
                .names_objective = root.has("task") || train.has("loss"),
                .backends = root.get_or<std::vector<std::string>>("backends", {"auto"}),
                .seed = static_cast<std::uint64_t>(root.get_or<Index>("seed", 0, non_negative)),
                .description = description,
                .initialization = Initialization(model),
                .weights_file = read_weights_file(model, source),
                .imported_weights = source.weights,
                .data = std::move(data),
                .train = std::move(settings),
                .distributed = read_distributed_settings(root.section("distributed"), registry)};
  if (recipe.task_name == "classify" &&
      train.section("loss").find<std::string>("type") == "binary_cross_entropy") {
    train.fail("loss",
               "a classifier gives logits, so it needs binary_cross_entropy_with_logits and no sigmoid");
  }
  if (recipe.backends.empty()) root.fail("backends", "\"backends\" must name at least one backend");
  if (!recipe.weights_file && !source.ranges.empty() &&
      premises_of_ranges(recipe.model_file({})) == source.ranges_premises)
    recipe.ranges = source.ranges;
  fit_heads(recipe, model);
  // The command of that name reads this section.
  std::ignore = root.raw("compare");
  root.finish();
  recipe.config = root.resolved();
  if (!root.has("seed")) recipe.config.set("seed", Setting::number(0)).origin = recipe.config.origin;
  return recipe;
}

}  // namespace lamina
