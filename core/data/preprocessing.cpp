#include "data/preprocessing.hpp"

#include <fmt/core.h>

namespace lamina {
namespace {

std::vector<double> read_per_channel(Options& options, const std::string& key, double fallback,
                                     const Range& range, std::optional<Index> channels) {
  auto values = options.get_or<std::vector<double>>(key, {fallback}, range);
  if (values.size() != 1 && std::ssize(values) != channels) {
    options.fail(key, fmt::format("\"{}\" has {} values; give one, or one for each channel of model.input",
                                  key, values.size()));
  }
  return values;
}

double for_channel(const std::vector<double>& values, Index channel) {
  return values[values.size() == 1 ? 0 : channel];
}

Setting number_list(const std::vector<double>& values) {
  Setting list = Setting::list();
  for (const double value : values) list.items.push_back(Setting::number(value));
  return list;
}

}  // namespace

Preprocessing::Preprocessing(Options& data, std::vector<std::optional<Index>> input)
    : input_(std::move(input)),
      mean_(read_per_channel(data.section("normalize"), "mean", 0, {}, input_[0])),
      deviation_(read_per_channel(data.section("normalize"), "std", 1, positive, input_[0])) {}

Setting Preprocessing::setting() const {
  Setting data = Setting::map();
  Setting& normalize = data.set("normalize", Setting::map());
  normalize.set("mean", number_list(mean_));
  normalize.set("std", number_list(deviation_));
  return data;
}

HostTensor Preprocessing::fit(Image image) const {
  const Index channels = input_[0].value_or(image.channels);
  if (input_.size() != 3 || (channels != 1 && channels != 3)) {
    throw Error(Fault::usage,
                "only a model whose input has 1 or 3 channels, a height and a width takes pictures; give "
                "this one a .npy tensor");
  }
  const Index height = input_[1].value_or(image.height);
  const Index width = input_[2].value_or(image.width);
  return to_tensor(resized(with_channels(std::move(image), static_cast<int>(channels)), width, height));
}

void Preprocessing::normalize(const HostTensor& sample, std::span<float> target) const {
  const bool is_pixels = sample.dtype == DType::u8;
  const Index area = std::ssize(target) / sample.shape[0];
  for (Index channel = 0; channel < sample.shape[0]; ++channel) {
    const double deviation = for_channel(deviation_, channel);
    const auto scale = static_cast<float>(1 / (is_pixels ? 255 * deviation : deviation));
    const auto shift = static_cast<float>(-for_channel(mean_, channel) / deviation);
    const Index first = channel * area;
    if (is_pixels) {
      const auto pixels = sample.values<std::uint8_t>();
      for (Index i = first; i < first + area; ++i) target[i] = static_cast<float>(pixels[i]) * scale + shift;
    } else {
      for (Index i = first; i < first + area; ++i)
        target[i] = static_cast<float>(sample.at(i)) * scale + shift;
    }
  }
}

}  // namespace lamina
