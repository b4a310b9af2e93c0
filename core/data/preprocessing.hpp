#pragma once

#include <lamina/options.hpp>

#include "data/image.hpp"

namespace lamina {

/// What a model is to see of a picture: its region, turned, in the model's channels.
struct Picture {
  Image image;  ///< It may have been shrunk, to no less than the model needs.
  Size whole;   ///< Of the upright picture that it was taken from.
  Box region;   ///< In that picture.
};

/// How a sample becomes a model's input. Training, scoring and predicting all go through it.
///
/// A picture is first read or taken, which is the same every time and so can be cached. Then it gets a
/// *frame*, the box that all of it fills in the input's pixels, which augmentation may change. Last, it is
/// rendered and normalised.
class Preprocessing {
 public:
  /// Reads its keys of a config's `data` section. `input` is the model's, with its open axes.
  Preprocessing(Options& data, std::vector<std::optional<Index>> input);

  /// The keys of a `data` section that read back as the same preprocessing.
  [[nodiscard]] Setting setting() const;
  /// For people: "224x224 rgb, stretch, bilinear, mean 0, std 1".
  [[nodiscard]] std::string text() const;

  /// The same for a model that takes pictures of any size.
  [[nodiscard]] Preprocessing at_own_size() const;

  [[nodiscard]] bool takes_pictures() const;
  /// Whether the input is [height, width, channels].
  [[nodiscard]] bool channels_last() const { return channels_last_; }
  [[nodiscard]] Index channels() const;

  // These two keep `detail` times the frame's resolution, for augmentation that zooms in. They throw a usage
  // error if the model takes no pictures.
  [[nodiscard]] Picture read(const std::filesystem::path& file, double detail = 1) const;
  [[nodiscard]] Picture take(Image image, double detail = 1) const;
  /// The region, turned, with all its pixels and channels.
  [[nodiscard]] Image view(Image image) const;

  /// Of its region, once that is turned.
  [[nodiscard]] Size own_size(const Picture& picture) const;
  [[nodiscard]] Size input_size(const Picture& picture) const;
  [[nodiscard]] Box frame(const Picture& picture) const;
  [[nodiscard]] Image render(const Picture& picture, const Box& frame) const;
  /// Of the whole frame, even where that lies outside the input.
  [[nodiscard]] Placement placement(const Picture& picture, const Box& frame) const;
  /// Of the part that the model sees in the picture's own frame.
  [[nodiscard]] Placement placement(const Picture& picture) const;

  // These scale pixels to 0..1 and normalise each channel. `target` has room for the sample's elements.
  void normalize(const Image& image, std::span<float> target) const;
  void normalize(const HostTensor& sample, std::span<float> target) const;
  /// A rendered picture as a batch of one.
  [[nodiscard]] HostTensor input(const Image& image) const;

  /// One sample of a batch with `normalize` undone: the middle slice of a volume, and the first channel where
  /// there are not three. Nothing if the sample has no height and width.
  [[nodiscard]] std::optional<Image> picture(const HostTensor& inputs, Index sample) const;

 private:
  enum class Fit : std::uint8_t { stretch, crop, letterbox, none };

  [[nodiscard]] Box region_in(Size whole) const;
  [[nodiscard]] Image cut(Image image, Size whole) const;
  [[nodiscard]] Size needed_size(const Picture& picture, double detail) const;
  [[nodiscard]] Picture finish(Image image, Size whole, double detail) const;
  [[nodiscard]] Index pixel_channel(Index channel, Index channels) const;
  /// The scale and shift that normalise a channel whose values run up to `top`.
  [[nodiscard]] std::pair<float, float> coefficients(Index channel, double top) const;

  std::vector<std::optional<Index>> input_;
  bool channels_last_;
  std::vector<double> mean_;  ///< One for all channels, or one for each in the model's order.
  std::vector<double> deviation_;
  bool bgr_;
  std::optional<Box> region_;
  int quarter_turns_;
  Fit fit_;
  Filter filter_;
  double crop_share_;
  double fill_;
};

}  // namespace lamina
