#include "formats/model_file.hpp"

#include <fmt/core.h>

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

}  // namespace

ModelFile read_model_file(const std::filesystem::path& path, const Registry& registry) {
  Safetensors contents = read_safetensors(path);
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
  for (const char* key : {model_key, loss_key, preprocessing_key, classes_key}) parse(key);

  Options options(fields);
  Options& model = options.section(model_key);
  ModelDescription description = read_description(model, registry);
  model.finish();
  return {.description = std::move(description),
          .task = contents.metadata[task_key],
          .loss = *fields.find(loss_key),
          .preprocessing = *fields.find(preprocessing_key),
          .classes = options.get_or<std::vector<std::string>>(classes_key, {}),
          .tensors = std::move(contents.tensors)};
}

void write_model_file(const std::filesystem::path& path, const ModelFile& model) {
  write_safetensors(path, model.tensors,
                    {{version_key, std::to_string(format_version)},
                     {task_key, model.task},
                     {loss_key, yaml_text(model.loss)},
                     {model_key, yaml_text(description_setting(model.description))},
                     {preprocessing_key, yaml_text(model.preprocessing)},
                     {classes_key, yaml_text(Setting::strings(model.classes))}});
}

}  // namespace lamina
