#include "train/model_source.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "config/installation.hpp"
#include "config/keys.hpp"
#include "formats/beatmup/import.hpp"
#include "formats/config_file.hpp"
#include "formats/darknet/import.hpp"
#include "formats/files.hpp"
#include "formats/onnx/import.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr int deepest_import = 16;

bool is_config(const fs::path& file) {
  const std::string extension = extension_of(file);
  // Read as YAML, these would get a syntax error that says nothing of the cause.
  if (std::ranges::count(std::array{".h5", ".pb", ".pt", ".pth", ".tflite", ".weights"}, extension) > 0) {
    throw Error(Fault::data, fmt::format("{}: Lamina cannot open {} files; a model is a YAML config, or a "
                                         ".safetensors, .onnx, .cfg or .chunks file",
                                         file.string(), extension));
  }
  return std::ranges::count(std::array{".cfg", ".chunks", ".onnx", ".safetensors"}, extension) == 0;
}

LazyModelFile import_file(const fs::path& file, const std::optional<fs::path>& weights,
                          const Registry& registry) {
  const std::string extension = extension_of(file);
  if (extension == ".onnx") return with_lazy_weights(import_onnx(file, registry));
  if (extension == ".cfg") return with_lazy_weights(import_darknet(file, weights, registry));
  if (extension == ".chunks") return with_lazy_weights(import_beatmup(file, registry));
  return open_model_file(file, registry);
}

/// Gives an origin to all that an importer made without one.
void attribute(Setting& setting, const Origin& origin) {
  if (setting.origin.source.empty()) setting.origin = origin;
  if (setting.key_origin.source.empty()) setting.key_origin = origin;
  for (Setting& item : setting.items) attribute(item, origin);
}

Setting imported_config(const ModelFile& model, const fs::path& file) {
  Setting config = config_of(model);
  attribute(config, {.source = file.string(), .fault = Fault::data});
  // What these lack, such as data to train on, is the caller's to give.
  config.origin = config.find("data")->origin = config.find("model")->origin = {.source = file.string()};
  return config;
}

std::optional<fs::path> path_at(const Setting& config, const std::string& key) {
  return Options(get_key(config, {"model"}), "model").find<fs::path>(key);
}

/// What the file that a config imports has to say.
ModelSource imported_by(const Setting& config, const Registry& registry, int depth = 0) {
  const std::optional<fs::path> absolute = path_at(config, "import");
  if (!absolute) return {};
  const Setting written = get_key(config, {"model", "import"});
  const fs::path file = own_or_shipped(written.text, written.origin.folder);
  if (is_config(file)) {
    if (depth == deepest_import) written.origin.fail("the model imports itself");
    const Setting other = load_config(file);
    ModelSource source = imported_by(other, registry, depth + 1);
    Setting network = Setting::map();
    for (const char* key : {"task", "model"}) {
      if (const Setting* section = other.find(key)) network.set(key, *section);
    }
    lay_over(source.config, std::move(network));
    return source;
  }
  std::optional<fs::path> weights = path_at(config, "weights");
  if (extension_of(file) != ".cfg" || (weights && is_model_file(*weights))) weights.reset();
  auto [model, tensors] = import_file(file, weights, registry);
  ModelSource source{.config = imported_config(model, file), .ranges = std::move(model.ranges)};
  if (!source.ranges.empty()) source.ranges_premises = premises_of_ranges(model);
  if (!tensors.empty() || extension_of(file) != ".cfg") {
    source.weights = std::make_shared<StoredWeights>(weights.value_or(file), std::move(tensors));
  }
  return source;
}

/// With `model.classes` the heads are new, so the imported names and class weights are no longer theirs.
void drop_stale_classes(Setting& imported, const Setting& config) {
  if (get_key(config, {"model", "classes"}).kind == Setting::Kind::null) return;
  if (Setting* data = imported.find("data")) data->erase("classes");
  Setting* train = imported.find("train");
  if (Setting* loss = train != nullptr ? train->find("loss") : nullptr) loss->erase("class_weights");
}

}  // namespace

RunSettings premises_of_ranges(const ModelFile& model) {
  Setting premises = Setting::map();
  premises.set("model", description_setting(model.description));
  for (const char* key : {"normalize", "channel_order"})
    premises.set(key, get_key(model.preprocessing, {key}));
  return run_settings(premises);
}

Provenance provenance_of(const Setting& config) {
  std::optional<fs::path> file = path_at(config, "weights");
  if (!file) file = path_at(config, "import");
  return file && is_model_file(*file) ? read_provenance(*file) : Provenance{};
}

bool is_model_file(const fs::path& file) { return extension_of(file) == ".safetensors"; }

ModelSource open_model(const fs::path& file, const std::vector<std::string>& overrides,
                       const Registry& registry, const Setting* weights) {
  Setting config{.kind = Setting::Kind::map, .origin = {.source = file.string()}};
  if (is_config(file)) {
    config = load_config(file);
  } else {
    set_key(config, {"model", "import"}, Setting::string(file.string()));
    attribute(config, config.origin);
  }
  const auto finished = [&](Setting whole, const std::vector<std::string>& assignments) {
    for (const std::string& assignment : assignments) apply_override(whole, assignment);
    if (weights != nullptr) set_key(whole, {"model", "weights"}, *weights);
    return whole;
  };

  // Overrides may point into the imported layers, so only those that decide the import come before it.
  std::vector<std::string> deciding;
  std::ranges::copy_if(overrides, std::back_inserter(deciding), [](const std::string& text) {
    return text.starts_with("model.import=") || text.starts_with("model.weights=") ||
           text.starts_with("model.classes=");
  });
  const Setting request = finished(config, deciding);
  ModelSource source = imported_by(request, registry);
  drop_stale_classes(source.config, request);
  lay_over(source.config, std::move(config));
  source.config = finished(std::move(source.config), overrides);
  return source;
}

ModelSource without_unknown_loss(ModelSource source, const Registry& registry) {
  const Setting loss = get_key(source.config, {"train", "loss"});
  if (loss.origin.fault != Fault::data) return source;
  const auto type = Options(loss).find<std::string>("type");
  if (type && registry.losses.find(*type) == nullptr) source.config.find("train")->erase("loss");
  return source;
}

ModelSource with_stored_classes(ModelSource source) {
  if (get_key(source.config, {"data", "classes"}).kind != Setting::Kind::null) return source;
  const std::vector<std::string> classes = provenance_of(source.config).classes;
  if (!classes.empty()) set_key(source.config, {"data", "classes"}, Setting::strings(classes));
  return source;
}

}  // namespace lamina
