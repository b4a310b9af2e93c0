#include "formats/model_file.hpp"

#include <utility>

#include <fmt/core.h>

#include "config/keys.hpp"
#include "formats/yaml.hpp"

namespace lamina {
namespace {

constexpr Index format_version = 1;
constexpr const char* version_key = "lamina.version";
constexpr const char* task_key = "lamina.task";
constexpr const char* loss_key = "lamina.loss";
constexpr const char* model_key = "lamina.model";
constexpr const char* preprocessing_key = "lamina.preprocessing";
constexpr const char* classes_key = "lamina.classes";
constexpr const char* progress_key = "lamina.progress";
constexpr const char* held_out_key = "lamina.held_out";
constexpr const char* ranges_key = "lamina.ranges";

/// A list, since a layer's name need not make a good key.
Setting ranges_setting(const LayerRanges& ranges) {
  Setting list = Setting::list();
  for (const auto& [layer, range] : ranges) {
    Setting& entry = list.items.emplace_back(Setting::map());
    entry.set("layer", Setting::string(layer));
    entry.set("low", Setting::number(range.low));
    entry.set("high", Setting::number(range.high));
  }
  return list;
}

LayerRanges read_ranges(const Setting& list) {
  if (list.kind != Setting::Kind::list && list.kind != Setting::Kind::null)
    list.origin.fail("the ranges must be a list");
  constexpr double largest = 1e38;
  LayerRanges ranges;
  for (const Setting& item : list.items) {
    Options entry(item);
    ranges[entry.get<std::string>("layer")] = {entry.get<double>("low", {.low = -largest, .high = 0}),
                                               entry.get<double>("high", {.low = 0, .high = largest})};
    entry.finish();
  }
  return ranges;
}

}  // namespace

Setting config_of(const ModelFile& model) {
  Setting config = Setting::map();
  config.set("task", model.task);
  config.set("model", description_setting(model.description));
  config.set("data", model.preprocessing);
  if (!model.classes.empty()) set_key(config, {"data", "classes"}, Setting::strings(model.classes));
  if (model.loss.kind != Setting::Kind::null) set_key(config, {"train", "loss"}, model.loss);
  return config;
}

Provenance read_provenance(const std::filesystem::path& path) {
  auto metadata = read_safetensors_metadata(path);
  Setting fields = Setting::map();
  fields.set(classes_key, parse_yaml(metadata[classes_key], {.source = path.string(), .fault = Fault::data}));
  return {Options(fields).get_or<std::vector<std::string>>(classes_key, {}), metadata[held_out_key]};
}

LazyModelFile with_lazy_weights(ModelFile model) {
  LazyTensors weights = holding_all(std::exchange(model.tensors, {}));
  return {std::move(model), std::move(weights)};
}

LazyModelFile open_model_file(const std::filesystem::path& path, const Registry& registry) {
  SafetensorsOf<LazyTensors> contents = open_safetensors(path);
  const Origin file{.source = path.string(), .fault = Fault::data};
  if (!contents.metadata.contains(version_key)) {
    file.fail("it holds tensors but no Lamina model; give a config, and this file with --weights");
  }
  // The version comes first and alone, because a newer one may have changed everything else.
  Setting fields{.kind = Setting::Kind::map, .origin = file};
  const auto parse = [&](const char* key) {
    fields.set(key, parse_yaml(contents.metadata[key],
                               {.source = fmt::format("{} ({})", file.source, key), .fault = file.fault}));
  };
  parse(version_key);
  if (const auto version = Options(fields).get<Index>(version_key, positive); version > format_version) {
    file.fail(fmt::format("it has format version {}, and this Lamina reads up to version {}; upgrade Lamina",
                          version, format_version));
  }
  for (const char* key :
       {model_key, task_key, loss_key, preprocessing_key, classes_key, progress_key, ranges_key})
    parse(key);

  Options options(fields);
  Options& model = options.section(model_key);
  ModelDescription description = read_description(model, registry);
  model.finish();
  LazyTensors state;
  for (auto entry = contents.tensors.lower_bound(training_state_prefix);
       entry != contents.tensors.end() && entry->first.starts_with(training_state_prefix);
       entry = contents.tensors.erase(entry)) {
    state[entry->first.substr(training_state_prefix.size())] = std::move(entry->second);
  }
  return {{.description = std::move(description),
           .task = *fields.find(task_key),
           .loss = *fields.find(loss_key),
           .preprocessing = *fields.find(preprocessing_key),
           .classes = options.get_or<std::vector<std::string>>(classes_key, {}),
           .progress = *fields.find(progress_key),
           .training_state = std::move(state),
           .ranges = read_ranges(*fields.find(ranges_key))},
          std::move(contents.tensors)};
}

ModelFile read_model_file(const std::filesystem::path& path, const Registry& registry) {
  LazyModelFile file = open_model_file(path, registry);
  file.model.tensors = get_all(file.weights);
  return std::move(file.model);
}

void stream_model_file(const std::filesystem::path& path, LazyModelFile file) {
  ModelFile& model = file.model;
  const bool task_is_name = model.task.kind == Setting::Kind::scalar;
  std::map<std::string, std::string> metadata = {
      {version_key, std::to_string(format_version)},
      {task_key, task_is_name ? model.task.text : yaml_text(model.task)},
      {loss_key, yaml_text(model.loss)},
      {model_key, yaml_text(description_setting(model.description))},
      {preprocessing_key, yaml_text(model.preprocessing)},
      {classes_key, yaml_text(Setting::strings(model.classes))}};
  if (model.progress.kind != Setting::Kind::null) metadata[progress_key] = yaml_text(model.progress);
  if (!model.held_out.empty()) metadata[held_out_key] = model.held_out;
  if (!model.ranges.empty()) metadata[ranges_key] = yaml_text(ranges_setting(model.ranges));
  for (auto& [name, tensor] : model.training_state) {
    file.weights[std::string(training_state_prefix).append(name)] = std::move(tensor);
  }
  stream_safetensors(path, {std::move(file.weights), std::move(metadata)});
}

void write_model_file(const std::filesystem::path& path, ModelFile model) {
  stream_model_file(path, with_lazy_weights(std::move(model)));
}

}  // namespace lamina
