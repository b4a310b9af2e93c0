#include "train/datasets.hpp"

#include <algorithm>

#include "config/keys.hpp"
#include "data/cifar_source.hpp"
#include "data/idx_source.hpp"
#include "data/picture_files.hpp"
#include "data/yolo_source.hpp"
#include "formats/config_file.hpp"
#include "train/prediction_tiles.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

Dataset open(DataSource& source, const Recipe& recipe, const Registry& registry,
             std::vector<std::string> classes) {
  const Shapes one = sample_shapes(recipe);
  SampleForm form = sample_form(recipe, registry, one);
  form.validates = &source == recipe.data.val.get();
  Dataset dataset = open_dataset(source, form);
  match_classes(dataset, std::move(classes));
  dataset.encode = recipe.task->encoder(checked_signature(recipe, registry, one));
  return dataset;
}

Dataset open_training_source(const Recipe& recipe, const Registry& registry) {
  if (!recipe.data.train) {
    recipe.fail({"data"}, "there is no data; give data.train, as in {type: image_folder, path: FOLDER}");
  }
  return open(*recipe.data.train, recipe, registry, recipe.data.classes);
}

/// What `open_datasets` would call the classes, without opening the training set.
std::vector<std::string> training_classes(const Recipe& recipe, const Registry& registry) {
  Dataset unopened{recipe.data.train.get(), sample_form(recipe, registry, sample_shapes(recipe))};
  match_classes(unopened, {});
  return unopened.classes;
}

Setting source_at(const std::string& type, const fs::path& path) {
  Setting source = Setting::map();
  source.set("type", Setting::string(type));
  source.set("path", Setting::string(path.string()));
  return source;
}

Setting source_in_folder(const fs::path& folder, const Setting& task) {
  if (Options(task).find<std::string>("type") == "restore") return source_at("super_resolution", folder);
  if (fs::exists(folder / "data.yaml")) return source_at("yolo", folder / "data.yaml");
  if (holds_cifar_batches(folder)) return source_at("cifar", folder);
  if (holds_idx_files(folder) || pictures_below(folder, 1).empty()) return find_idx_source(folder);
  return source_at("image_folder", folder);
}

}  // namespace

Datasets open_datasets(const Recipe& recipe, const Registry& registry, const ReadingProgress& progress) {
  Dataset train = open_training_source(recipe, registry);
  Dataset validation;
  if (recipe.data.val) validation = open(*recipe.data.val, recipe, registry, train.classes);
  // The tenth comes from the pictures that can be used.
  prepare_for_training(train, recipe.data, progress);
  if (!recipe.data.val) validation = hold_out_tenth(train, recipe.seed);
  draw_samples(train);
  prepare_for_scoring(validation, recipe.data, progress);
  return {std::move(train), std::move(validation)};
}

Dataset open_validation_set(const Recipe& recipe, const Registry& registry, const ReadingProgress& progress) {
  const DataSettings& data = recipe.data;
  if (!data.val) return open_datasets(recipe, registry, progress).validation;
  Dataset validation =
      open(*data.val, recipe, registry,
           data.classes.empty() && data.train ? training_classes(recipe, registry) : data.classes);
  prepare_for_scoring(validation, data, progress);
  return validation;
}

void use_data(Setting& config, const fs::path& data) {
  const auto score_on = [&](Setting source) { set_key(config, {"data", "val"}, std::move(source)); };
  if (fs::is_directory(data)) return score_on(source_in_folder(data, get_key(config, {"task"})));
  if (!fs::exists(data)) throw Error(Fault::data, data.string() + ": there is no such file or folder");
  if (data.extension() != ".yaml" && data.extension() != ".yml") {
    throw Error(Fault::data, data.string() + ": neither a folder of data nor a YAML file");
  }
  if (is_yolo_description(data)) return score_on(source_at("yolo", data));
  const Setting other = load_config(data);
  set_key(config, {"data", "train"}, get_key(other, {"data", "train"}));
  set_key(config, {"data", "val"}, get_key(other, {"data", "val"}));
  // The seed decides which samples that config holds out.
  config.set("seed", get_key(other, {"seed"}));
}

std::vector<Workload> pass_workloads(Purpose purpose, const Dataset& dataset, Index batch) {
  std::vector<Workload> workloads;
  if (dataset.whole_pictures) return workloads;
  if (dataset.size() >= batch) workloads.push_back({purpose, Batch::input_shapes(dataset.form, batch)});
  if (const Index rest = dataset.size() % batch; rest > 0) {
    workloads.push_back({purpose, Batch::input_shapes(dataset.form, rest)});
  }
  return workloads;
}

}  // namespace lamina
