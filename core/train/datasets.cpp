#include "train/datasets.hpp"

#include "config/keys.hpp"
#include "data/idx_source.hpp"
#include "formats/config_file.hpp"

namespace lamina {
namespace {

Dataset open(DataSource& source, const Recipe& recipe, const Registry& registry) {
  const Shapes one = batch_shapes(recipe.description, 1);
  Dataset dataset = open_dataset(source, sample_form(recipe, registry, one));
  dataset.classes = recipe.data.classes.empty() ? source.class_names() : recipe.data.classes;
  dataset.encode = recipe.task->encoder(checked_signature(recipe, registry, one));
  return dataset;
}

}  // namespace

Datasets open_datasets(const Recipe& recipe, const Registry& registry) {
  if (!recipe.data.train) {
    recipe.fail({"data"}, "there is no data; give data.train, as in {type: idx, images: FILE, labels: FILE}");
  }
  Dataset train = open(*recipe.data.train, recipe, registry);
  Dataset validation =
      recipe.data.val ? open(*recipe.data.val, recipe, registry) : hold_out_tenth(train, recipe.seed);
  return {std::move(train), std::move(validation)};
}

Dataset open_validation_set(const Recipe& recipe, const Registry& registry) {
  if (recipe.data.val) return open(*recipe.data.val, recipe, registry);
  return open_datasets(recipe, registry).validation;
}

void use_data(Setting& config, const std::filesystem::path& data) {
  if (std::filesystem::is_directory(data)) {
    set_key(config, {"data", "val"}, find_idx_source(data));
    return;
  }
  if (data.extension() != ".yaml" && data.extension() != ".yml") {
    throw Error(Fault::data, data.string() + ": neither a folder of IDX files nor a YAML config");
  }
  const Setting other = load_config(data);
  set_key(config, {"data", "train"}, get_key(other, {"data", "train"}));
  set_key(config, {"data", "val"}, get_key(other, {"data", "val"}));
  // The seed decides which samples that config holds out.
  config.set("seed", get_key(other, {"seed"}));
}

std::vector<Workload> pass_workloads(Purpose purpose, const Dataset& dataset, Index batch) {
  std::vector<Workload> workloads;
  if (dataset.size() >= batch) workloads.push_back({purpose, Batch::input_shapes(dataset.form, batch)});
  if (const Index rest = dataset.size() % batch; rest > 0) {
    workloads.push_back({purpose, Batch::input_shapes(dataset.form, rest)});
  }
  return workloads;
}

}  // namespace lamina
