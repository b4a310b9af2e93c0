#include "formats/onnx/metadata.hpp"

#include <fmt/core.h>

#include "config/keys.hpp"
#include "formats/yaml.hpp"

namespace lamina::onnx {
namespace {

constexpr std::array<std::pair<const char*, Setting ModelFile::*>, 3> settings = {
    {{"lamina.task", &ModelFile::task},
     {"lamina.loss", &ModelFile::loss},
     {"lamina.preprocessing", &ModelFile::preprocessing}}};
constexpr const char* classes_key = "lamina.classes";

std::string value_of(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? "" : found->second;
}

/// Ultralytics writes a Python dict or list, which is YAML too. Other programs may mean anything by the key.
std::vector<std::string> foreign_names(const std::string& text) {
  std::vector<std::string> names;
  try {
    const Setting parsed = parse_yaml(text, {});
    for (const Setting& item : parsed.items) {
      const bool in_order = item.key.empty() || item.key == std::to_string(names.size());
      if (!in_order || item.kind != Setting::Kind::scalar) return {};
      names.push_back(item.text);
    }
  } catch (const Error&) {
    return {};
  }
  return names;
}

void read_image_keys(const Metadata& metadata, Setting& preprocessing) {
  const std::string range = value_of(metadata, "Image.NominalPixelRange");
  const auto normalize = [&](double mean, double deviation) {
    set_key(preprocessing, {"normalize", "mean"}, Setting::number(mean));
    set_key(preprocessing, {"normalize", "std"}, Setting::number(deviation));
  };
  if (range == "NominalRange_0_255") normalize(0, 1.0 / 255);
  if (range == "Normalized_1_1") normalize(0.5, 0.5);
  if (value_of(metadata, "Image.BitmapPixelFormat") == "Bgr8")
    set_key(preprocessing, {"channel_order"}, Setting::string("bgr"));
}

}  // namespace

Metadata metadata_of(const ModelFile& model) {
  Metadata metadata;
  for (const auto& [key, member] : settings) {
    if ((model.*member).kind != Setting::Kind::null) metadata[key] = yaml_text(model.*member);
  }
  if (!model.classes.empty()) metadata[classes_key] = yaml_text(Setting::strings(model.classes));
  return metadata;
}

void read_metadata(const Metadata& metadata, const std::string& file, ModelFile& model) {
  const auto parse = [&](const char* key) {
    return parse_yaml(metadata.at(key), {.source = fmt::format("{} ({})", file, key), .fault = Fault::data});
  };
  model.preprocessing = Setting::map();
  model.classes = foreign_names(value_of(metadata, "names"));
  read_image_keys(metadata, model.preprocessing);
  for (const auto& [key, member] : settings) {
    if (metadata.contains(key)) model.*member = parse(key);
  }
  if (!metadata.contains(classes_key)) return;
  Setting holder = Setting::map();
  holder.set(classes_key, parse(classes_key));
  model.classes = Options(holder).get_or<std::vector<std::string>>(classes_key, {});
}

}  // namespace lamina::onnx
