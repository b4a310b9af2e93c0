#include "train/prediction.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "data/convert.hpp"
#include "formats/files.hpp"
#include "formats/npy.hpp"
#include "train/fitting.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

/// A picture that is damaged, or in a format that cannot be read, must be reported, not passed over as a
/// stray file.
bool is_named_like_image(const fs::path& path) {
  constexpr std::array extensions = {".avif", ".bmp", ".gif", ".heic", ".jpeg", ".jpg",
                                     ".pgm",  ".png", ".ppm", ".tif",  ".tiff", ".webp"};
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::find(extensions, extension) != extensions.end();
}

std::vector<fs::path> images_below(const fs::path& folder) {
  std::vector<fs::path> images;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() ? is_named_like_image(path) || is_image_file(path)
                                        : !entry->exists() && is_named_like_image(path)) {
      images.push_back(path);
    }
  }
  if (images.empty()) throw Error(Fault::data, folder.string() + ": the folder holds no pictures");
  std::ranges::sort(images);
  return images;
}

void check_shape(const fs::path& file, const Shape& shape, const ModelDescription& model) {
  const auto fits = [](Index extent, std::optional<Index> wanted) {
    return extent == wanted.value_or(extent);
  };
  if (!shape.empty() && element_count(shape) > 0 &&
      std::ranges::equal(std::span(shape).subspan(1), model.inputs[0].extents, fits)) {
    return;
  }
  std::string wanted = "batch";
  for (const auto& extent : model.inputs[0].extents)
    wanted += extent ? fmt::format(", {}", *extent) : ", any";
  throw Error(Fault::data, fmt::format("{}: the tensor has shape {}, but the model takes [{}]", file.string(),
                                       shape_text(shape), wanted));
}

}  // namespace

bool is_tensor_file(const fs::path& path) { return path.extension() == ".npy"; }

std::vector<fs::path> list_inputs(std::span<const std::string> paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    if (fs::is_directory(path)) {
      std::ranges::move(images_below(path), std::back_inserter(files));
    } else {
      files.emplace_back(path);
    }
  }
  return files;
}

Batch read_input(const Recipe& recipe, const fs::path& file) {
  if (is_tensor_file(file)) {
    HostTensor tensor = read_npy(file);
    check_shape(file, tensor.shape, recipe.description);
    return {{converted(std::move(tensor), DType::f32)}};
  }
  const HostTensor pixels = recipe.data.preprocessing.fit(read_image(file));
  Batch batch{{HostTensor::zeros(Batch::input_shapes({pixels.shape}, 1)[0])}};
  recipe.data.preprocessing.normalize(pixels, batch.inputs[0].values());
  return batch;
}

FilePrediction predict_file(Runner& runner, const fs::path& file, Batch batch, Index top) {
  const Recipe& recipe = runner.recipe();
  const BatchChoice choice = batch_choice({Purpose::predict, batch.shapes()},
                                          fmt::format("split {} into batches of ", file.string()));
  FilePrediction result{.input = file,
                        .outputs = advising(runner, choice, [&] { return runner.predict(batch); })};
  Signature shapes{batch.inputs[0].shape};
  for (const HostTensor& output : result.outputs) shapes.outputs.push_back(output.shape);
  if (is_tensor_file(file) && recipe.task->objection(shapes)) return result;

  check_task(recipe, shapes);
  Reading options = recipe.reading();
  options.top = top;
  for (Index sample = 0; sample < batch.size(); ++sample) {
    result.samples.push_back(recipe.task->predict(result.outputs, batch, sample, options));
  }
  return result;
}

void write_outputs(const fs::path& folder, std::span<const HostTensor> outputs) {
  make_folder(folder);
  for (std::size_t i = 0; i < outputs.size(); ++i) write_npy(folder / (output_name(i) + ".npy"), outputs[i]);
}

}  // namespace lamina
