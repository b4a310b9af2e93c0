#pragma once

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "data/loader.hpp"
#include "formats/yaml.hpp"
#include "support/support.hpp"
#include "train/builtins.hpp"
#include "train/data_files.hpp"

namespace lamina::test {

inline Image noise(Index width, Index height, int channels, std::uint32_t key = 1) {
  Image image = Image::blank(width, height, channels);
  const HostTensor values = random_tensor({width * height * channels}, key, 0, 256, DType::u8);
  std::ranges::copy(values.values<std::uint8_t>(), image.pixels.begin());
  return image;
}

/// White on black.
inline Image with_bright_box(Size size, const Box& box) {
  const Size inside = size_of(box);
  return cropped(resized({1, 1, 1, {255}}, inside.width, inside.height), -std::llround(box.left),
                 -std::llround(box.top), size);
}

/// The bounds of what is brighter than half, in a sample of one channel.
inline Box bright_box(const HostTensor& inputs, Index sample) {
  const Index height = inputs.shape[2];
  const Index width = inputs.shape[3];
  Box box{INFINITY, INFINITY, 0, 0};
  for (Index row = 0; row < height; ++row) {
    for (Index column = 0; column < width; ++column) {
      if (inputs.values()[(sample * height + row) * width + column] <= 0.5) continue;
      const auto x = static_cast<double>(column);
      const auto y = static_cast<double>(row);
      box = {std::min(box.left, x), std::min(box.top, y), std::max(box.right, x + 1),
             std::max(box.bottom, y + 1)};
    }
  }
  return box;
}

inline double distance(const Box& a, const Box& b) {
  return std::max({std::abs(a.left - b.left), std::abs(a.top - b.top), std::abs(a.right - b.right),
                   std::abs(a.bottom - b.bottom)});
}

inline Preprocessing preprocessing(const std::string& data, const Extents& input) {
  Options options(parse_yaml(data, {}));
  return {options, input};
}

/// A `data` section's training set, or its validation set if it has one.
struct Loaded {
  DataSettings settings;
  Dataset set;

  [[nodiscard]] std::vector<Batch> batches(const Pass& pass) const {
    std::vector<Batch> all;
    Loader loader(set, settings, pass);
    for (Batch batch; loader.next(batch);) all.push_back(batch);
    return all;
  }

  /// With an epoch, they are augmented.
  [[nodiscard]] Batch all(std::optional<Index> epoch = {}) const {
    return batches({set.size(), epoch}).at(0);
  }
};

struct DataFolder : TempFolder {
  /// `keys` are those of a `data` section, with paths from this folder.
  [[nodiscard]] Loaded load(const std::string& keys, SampleForm form,
                            std::vector<std::string> classes = {}) const {
    Options options(parse_yaml(fmt::format("{{{}}}", keys), {.folder = path()}));
    const std::vector<ModelInput> inputs = {{.extents = {form.input.begin(), form.input.end()}}};
    Loaded loaded{read_data_settings(options, inputs, builtin_registry())};
    options.finish();
    const DataSettings& settings = loaded.settings;
    form.validates = settings.val != nullptr;
    loaded.set = open_dataset(form.validates ? *settings.val : *settings.train, form);
    match_classes(loaded.set, std::move(classes));
    (form.validates ? prepare_for_scoring : prepare_for_training)(loaded.set, settings, {});
    if (!form.validates) draw_samples(loaded.set);
    return loaded;
  }

  /// Requires that loading fails with this fault, and with a message that has this in it.
  void expect_refusal(const std::string& keys, const SampleForm& form, const std::string& phrase,
                      Fault fault = Fault::data, const std::vector<std::string>& classes = {}) const {
    const std::string message = error_of(fault, [&] { std::ignore = load(keys, form, classes); });
    BOOST_TEST(message.find(phrase) != std::string::npos, "no \"" << phrase << "\" in: " << message);
  }
};

inline SampleForm boxes_form(const Shape& input, Index classes) {
  return {input, {.classes = classes, .kind = TargetKind::boxes}};
}

}  // namespace lamina::test
