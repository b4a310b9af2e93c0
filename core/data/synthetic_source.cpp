#include "data/synthetic_source.hpp"

#include <cmath>

#include "data/picture_store.hpp"
#include "data/shapes.hpp"

namespace lamina {
namespace {

constexpr double noise = 0.1;

HostTensor noise_of(const Shape& shape, double amplitude, Random& random) {
  HostTensor tensor = HostTensor::zeros(shape);
  for (float& value : tensor.values()) value = static_cast<float>(random.uniform(-amplitude, amplitude));
  return tensor;
}

/// Adds a Gaussian blob to each channel, and returns its centre on each spatial axis and then its size, all
/// from -1 to 1.
std::vector<float> add_blob(HostTensor& input, Random& random) {
  const auto extents = std::span(input.shape).subspan(1);
  std::vector<float> traits(extents.size() + 1);
  for (float& trait : traits) trait = static_cast<float>(random.uniform(-1, 1));
  const double radius = 0.12 + 0.05 * traits.back();
  std::vector<double> blob = {1};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    std::vector<double> profile(extents[axis]);
    for (std::size_t i = 0; i < profile.size(); ++i) {
      const double away =
          (static_cast<double>(i) + 0.5) / static_cast<double>(profile.size()) - 0.5 - 0.3 * traits[axis];
      profile[i] = std::exp(-away * away / (2 * radius * radius));
    }
    std::vector<double> product;
    product.reserve(blob.size() * profile.size());
    for (const double outer : blob) {
      for (const double inner : profile) product.push_back(outer * inner);
    }
    blob = std::move(product);
  }
  const std::span<float> values = input.values();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += static_cast<float>(blob[i % blob.size()]);
  return traits;
}

/// Samples made from their index, from which any task can be learned.
class SyntheticSource final : public DataSource {
 public:
  explicit SyntheticSource(Options& options)
      : size_(options.get_or<Index>("samples", 1000, {.low = 1, .high = 1e8})),
        seed_(options.get_or<Index>("seed", 0, non_negative)) {}

  void open(const SampleForm& form) override {
    form_ = form;
    if (form.target.kind == TargetKind::boxes && !is_picture())
      throw Error(Fault::usage, "synthetic boxes need an input of 1 or 3 channels, a height and a width");
  }

  [[nodiscard]] Index size() const override { return size_; }

  void read(Index index, Sample& sample) const override {
    Random random(seed_, Stream::synthetic, form_.validates ? 1 : 0, index);
    switch (form_.target.kind) {
      case TargetKind::label:
        make_labelled(sample, random);
        break;
      case TargetKind::values:
        make_measured(sample, random);
        break;
      case TargetKind::picture:
        make_pair(sample, random);
        break;
      case TargetKind::boxes:
        make_boxes(sample, random);
        break;
    }
    sample.further_inputs.clear();
    for (const Shape& shape : form_.further_inputs)
      sample.further_inputs.push_back(noise_of(shape, 1, random));
  }

 private:
  [[nodiscard]] bool is_picture() const { return is_image({DType::u8, form_.input}); }
  [[nodiscard]] Size input_size() const { return {form_.input[2], form_.input[1]}; }
  [[nodiscard]] HostTensor pixels_of(Image image) const {
    return to_tensor(with_channels(std::move(image), static_cast<int>(form_.input[0])));
  }

  /// One shape, or where that cannot show the class, the class's own pattern in as much noise.
  void make_labelled(Sample& sample, Random& random) const {
    const Index classes = form_.target.classes;
    Index label = 0;
    if (is_picture() && std::min(form_.input[1], form_.input[2]) >= 16 &&
        (form_.input[0] == 3 || classes <= 5)) {
      Scene scene = draw_scene(input_size(), classes, 1, random);
      label = scene.objects[0].id;
      sample.input = pixels_of(std::move(scene.image));
    } else {
      label = random.whole(0, classes - 1);
      // The seed has no part in the pattern, so that sets with different seeds agree on it.
      Random pattern(0, Stream::synthetic, -1, label);
      sample.input = noise_of(form_.input, 1, random);
      for (float& value : sample.input.values()) value += static_cast<float>(pattern.uniform(-1, 1));
    }
    sample.target = HostTensor::filled({}, static_cast<double>(label), DType::i32);
  }

  /// The targets are a blob's traits, or a flat input's own values, over and over.
  void make_measured(Sample& sample, Random& random) const {
    const bool is_flat = form_.input.size() == 1;
    sample.input = noise_of(form_.input, is_flat ? 1 : noise, random);
    const std::span<const float> values = sample.input.values();
    const std::vector<float> traits =
        is_flat ? std::vector(values.begin(), values.end()) : add_blob(sample.input, random);
    sample.target = HostTensor::zeros({form_.target.size});
    for (Index i = 0; i < form_.target.size; ++i) sample.target.values()[i] = traits[i % traits.size()];
  }

  void make_pair(Sample& sample, Random& random) const {
    const TargetForm& target = form_.target;
    const Size size = input_size();
    const Index unit = target.scale * target.enlargement;
    const Size wanted{target.scale * size.width, target.scale * size.height};
    const Image clean =
        draw_scene({round_up(wanted.width, unit), round_up(wanted.height, unit)}, 5, 12, random).image;
    Image input = cropped(degraded(clean, target), 0, 0, size);
    // With nothing to enlarge, there is noise to remove.
    if (unit == 1) {
      for (std::uint8_t& value : input.pixels) value = nearest_level(value + 255 * noise * random.normal());
    }
    sample.input = pixels_of(std::move(input));
    sample.target = pixels_of(cropped(clean, 0, 0, wanted));
  }

  void make_boxes(Sample& sample, Random& random) const {
    Scene scene = draw_scene(input_size(), form_.target.classes, 5, random);
    sample.target = HostTensor::zeros({std::ssize(scene.objects), 5});
    Index at = 0;
    for (const Object& object : scene.objects) {
      const Box box = to_input(object.box, {input_size().box(), {0, 0, 1, 1}});
      for (const double value : {static_cast<double>(object.id), box.left, box.top, box.right, box.bottom})
        sample.target.set(at++, value);
    }
    sample.input = pixels_of(std::move(scene.image));
  }

  Index size_;
  std::uint64_t seed_;
  SampleForm form_;
};

}  // namespace

void register_synthetic_source(Registry& registry) {
  registry.data_sources.add("synthetic", factory<SyntheticSource>());
}

}  // namespace lamina
