#include "train/prediction_files.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "data/convert.hpp"
#include "data/picture_files.hpp"
#include "formats/files.hpp"
#include "formats/npy.hpp"
#include "train/step_graph.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

void check_shape(const std::string& name, const Shape& shape, const Extents& extents,
                 std::optional<Index> batch) {
  const auto fits = [](Index extent, std::optional<Index> wanted) {
    return extent == wanted.value_or(extent);
  };
  if (!shape.empty() && element_count(shape) > 0 && fits(shape[0], batch) &&
      std::ranges::equal(std::span(shape).subspan(1), extents, fits)) {
    return;
  }
  std::string wanted = batch ? std::to_string(*batch) : "batch";
  for (const auto& extent : extents) wanted += extent ? fmt::format(", {}", *extent) : ", any";
  throw Error(Fault::data, fmt::format("{}: the tensor has shape {}, but the model takes [{}]", name,
                                       shape_text(shape), wanted));
}

/// An input that cannot be resolved will not be read either, so its own name will do.
std::string identity_of(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

}  // namespace

bool is_tensor_file(const fs::path& path) { return path.extension() == ".npy"; }

std::vector<InputFiles> list_inputs(std::span<const std::string> paths, std::size_t inputs) {
  std::vector<InputFiles> groups;
  for (const std::string& path : paths) {
    for (const std::string& file :
         fs::is_directory(path) ? require_pictures_below(path) : std::vector{path}) {
      if (groups.empty() || groups.back().size() == inputs) groups.emplace_back();
      if (!groups.back().empty() && !is_tensor_file(file)) {
        throw Error(Fault::usage,
                    fmt::format("{}: the model has {} inputs, and only the first can be a picture; "
                                "give a .npy file for each of the others",
                                file, inputs));
      }
      groups.back().emplace_back(file);
    }
  }
  if (!groups.empty() && groups.back().size() < inputs) {
    throw Error(Fault::usage,
                fmt::format("the model has {} inputs; give a .npy file for each, in order", inputs));
  }
  return groups;
}

void add_picture(const Recipe& recipe, const Picture& picture, Batch& batch) {
  const Preprocessing& preprocessing = recipe.data.preprocessing;
  batch.inputs.push_back(preprocessing.input(preprocessing.render(picture, preprocessing.frame(picture))));
  batch.placements = {preprocessing.placement(picture)};
}

void add_tensor(const Recipe& recipe, HostTensor tensor, const std::string& name, Batch& batch) {
  Extents extents = recipe.description.inputs.at(batch.inputs.size()).extents;
  if (recipe.task->takes_any_size() && !extents.empty())
    std::fill(extents.begin() + 1, extents.end(), std::nullopt);
  check_shape(name, tensor.shape, extents, batch.inputs.empty() ? std::nullopt : std::optional(batch.size()));
  batch.inputs.push_back(converted(std::move(tensor), DType::f32));
}

Batch read_inputs(const Recipe& recipe, const InputFiles& files) {
  Batch batch;
  for (const fs::path& file : files) {
    if (is_tensor_file(file)) {
      add_tensor(recipe, read_npy(file), file, batch);
    } else {
      add_picture(recipe, recipe.data.preprocessing.read(file), batch);
    }
  }
  return batch;
}

void write_outputs(const fs::path& folder, std::span<const HostTensor> outputs) {
  make_folder(folder);
  for (std::size_t i = 0; i < outputs.size(); ++i) write_npy(folder / (output_name(i) + ".npy"), outputs[i]);
}

OutputNames::OutputNames(fs::path folder, std::span<const InputFiles> inputs) : folder_(std::move(folder)) {
  for (const InputFiles& files : inputs) {
    for (const fs::path& file : files) taken_.insert(identity_of(file));
  }
}

fs::path OutputNames::take(const fs::path& input, const std::string& extension) {
  const std::string stem = input.stem();
  for (Index& tried = tried_[stem + extension];;) {
    ++tried;
    fs::path path =
        folder_ / (tried == 1 ? stem + extension : fmt::format("{}-{}{}", stem, tried, extension));
    if (taken_.insert(identity_of(path)).second) return path;
  }
}

}  // namespace lamina
