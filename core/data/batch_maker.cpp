#include "data/batch_maker.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace lamina {
namespace {

/// In training, an object is dropped if less than this share of its box is left in view.
constexpr double least_share_seen = 0.2;

std::span<float> row_of(HostTensor& tensor, Index row) {
  const Index size = std::ssize(tensor.values()) / tensor.shape[0];
  return tensor.values().subspan(row * size, size);
}

/// Mixes each row with the one as far from the other end.
void mix_rows(HostTensor& tensor, float own_share) {
  const Index rows = tensor.shape[0];
  for (Index row = 0; row < rows / 2; ++row) {
    const std::span<float> first = row_of(tensor, row);
    const std::span<float> second = row_of(tensor, rows - 1 - row);
    for (std::size_t i = 0; i < first.size(); ++i) {
      const float moved = (1 - own_share) * (second[i] - first[i]);
      first[i] += moved;
      second[i] -= moved;
    }
  }
}

void copy_rows_reversed(const HostTensor& source, HostTensor& target) {
  target = source;
  const Index bytes = std::ssize(source.bytes) / source.shape[0];
  for (Index at = 0; at < std::ssize(source.bytes); at += bytes)
    std::copy_n(source.bytes.begin() + at, bytes, target.bytes.end() - at - bytes);
}

}  // namespace

/// One sample on its way into a batch.
struct BatchMaker::Row {
  Batch& batch;
  Index place;
  Index index;  ///< In the source.
  const Sample& sample;
  Random random;

  [[nodiscard]] std::span<float> input() const { return row_of(batch.inputs[0], place); }
  [[nodiscard]] std::span<float> target() const { return row_of(batch.targets, place); }

  void require(bool suits_model) const {
    if (suits_model) return;
    throw Error(Fault::data,
                fmt::format("the data source gave sample {} in a shape other than the model's", index));
  }
};

BatchMaker::BatchMaker(const Dataset& dataset, const DataSettings& settings, std::uint64_t seed,
                       std::optional<Index> epoch)
    : dataset_(dataset),
      kind_(dataset.form.target.kind),
      preprocessing_(settings.preprocessing),
      augmentation_(epoch && settings.augmentation ? *settings.augmentation : Augmentation()),
      seed_(seed),
      epoch_(epoch),
      are_pictures_(gives_pictures(dataset, preprocessing_)) {}

void BatchMaker::start(Batch& batch, Index rows) const {
  const auto shapes = Batch::input_shapes(dataset_.form, rows);
  if (batch.shapes() != shapes) {
    batch = {};
    for (const Shape& shape : shapes) batch.inputs.push_back(HostTensor::zeros(shape));
    if (kind_ != TargetKind::boxes) batch.targets = Batch::zero_targets(dataset_.form, rows);
  }
  batch.own_share = 1;
  batch.placements.resize(are_pictures_ && !epoch_ && kind_ != TargetKind::picture ? rows : 0);
  batch.objects.resize(kind_ == TargetKind::boxes ? rows : 0);
}

void BatchMaker::fill(Batch& batch, Index row, Index index, Sample& sample) const {
  Row work{batch, row, index % dataset_.source->size(), sample,
           Random(seed_, Stream::augment, epoch_.value_or(0), index)};
  dataset_.source->read(work.index, sample);
  if (dataset_.pictures) {
    const std::shared_ptr<const Decoded> decoded = dataset_.pictures->get(work.index);
    kind_ == TargetKind::picture ? place_pair(work, decoded->input.image, decoded->target)
                                 : place_picture(work, decoded->input);
  } else if (!are_pictures_) {
    place_tensors(work);
  } else if (kind_ == TargetKind::picture) {
    work.require(is_image(sample.input) && is_image(sample.target));
    place_pair(work, to_image(sample.input), to_image(sample.target));
  } else {
    work.require(is_image(sample.input));
    const double detail = augmentation_.detail(grid(batch.inputs[0], row).size);
    place_picture(work, preprocessing_.take(to_image(sample.input), detail));
  }
  place_target(work);

  work.require(sample.further_inputs.size() == dataset_.form.further_inputs.size());
  for (std::size_t i = 0; i < sample.further_inputs.size(); ++i) {
    const HostTensor& further = sample.further_inputs[i];
    work.require(further.shape == dataset_.form.further_inputs[i]);
    Index at = 0;
    for (float& value : row_of(batch.inputs[i + 1], row)) value = static_cast<float>(further.at(at++));
  }
  if (epoch_) augment_tensors(work);
}

void BatchMaker::finish(Batch& batch, Index number) const {
  if (dataset_.encode) dataset_.encode(batch);
  if (!augmentation_.mixes()) return;
  Random random(seed_, Stream::mixup, epoch_.value_or(0), number);
  batch.own_share = augmentation_.own_share(random);
  for (HostTensor& input : batch.inputs) mix_rows(input, static_cast<float>(batch.own_share));
  copy_rows_reversed(batch.targets, batch.partner_targets);
}

void BatchMaker::place_picture(Row& row, const Picture& picture) const {
  const Box frame = augmentation_.frame(preprocessing_.frame(picture), preprocessing_.own_size(picture),
                                        preprocessing_.input_size(picture), row.random);
  Image image = preprocessing_.render(picture, frame);
  row.require(image.pixels.size() == row.input().size());
  augmentation_.tint(row.random).apply(image);
  preprocessing_.normalize(image, row.input());
  if (!epoch_) row.batch.placements[row.place] = preprocessing_.placement(picture);
  if (kind_ == TargetKind::boxes) place_objects(row, picture.whole, preprocessing_.placement(picture, frame));
}

void BatchMaker::place_pair(Row& row, const Image& input, const Image& clean) const {
  if (dataset_.whole_pictures) {
    row.batch.inputs[0] = preprocessing_.input(input);
    row.batch.targets = preprocessing_.input(clean);
    return;
  }
  const Index scale = dataset_.form.target.scale;
  const Size patch = grid(row.batch.inputs[0], row.place).size;
  row.require(input.width >= patch.width && input.height >= patch.height &&
              clean.size() == Size{scale * input.width, scale * input.height});
  const Index left = row.random.whole(0, input.width - patch.width);
  const Index top = row.random.whole(0, input.height - patch.height);
  const Tint tint = augmentation_.tint(row.random);
  const auto place = [&](const Image& image, Index times, std::span<float> target) {
    Image part =
        with_channels(cropped(image, times * left, times * top, {times * patch.width, times * patch.height}),
                      static_cast<int>(preprocessing_.channels()));
    tint.apply(part);
    preprocessing_.normalize(part, target);
  };
  place(input, 1, row.input());
  place(clean, scale, row.target());
}

void BatchMaker::place_tensors(Row& row) const {
  row.require(row.sample.input.shape == dataset_.form.input);
  preprocessing_.normalize(row.sample.input, row.input());
  const Grid input = grid(row.batch.inputs[0], row.place);
  const Box frame = augmentation_.frame(input.size.box(), input.size, input.size, row.random);
  input.shift(std::llround(frame.left), input.size.height > 1 ? std::llround(frame.top) : 0);
  if (kind_ == TargetKind::boxes) place_objects(row, input.size, {input.size.box(), frame});
  if (kind_ == TargetKind::picture) {
    row.require(row.sample.target.size() == std::ssize(row.target()));
    preprocessing_.normalize(row.sample.target, row.target());
  }
}

void BatchMaker::place_objects(Row& row, Size whole, const Placement& placement) const {
  const HostTensor& labels = row.sample.target;
  row.require(labels.shape.size() == 2 && labels.shape[1] == 5);
  const Box view = grid(row.batch.inputs[0], row.place).size.box();
  std::vector<Object>& objects = row.batch.objects[row.place];
  objects.clear();
  for (Index at = 0; at < labels.size(); at += 5) {
    const Box shares{labels.at(at + 1), labels.at(at + 2), labels.at(at + 3), labels.at(at + 4)};
    const Box box = to_input(to_input(shares, {{0, 0, 1, 1}, whole.box()}), placement);
    const Box seen = intersection(box, view);
    if (seen.width() > 0 && seen.area() > (epoch_ ? least_share_seen * box.area() : 0))
      objects.push_back({class_id(row, labels.at(at)), seen});
  }
}

void BatchMaker::place_target(Row& row) const {
  if (kind_ != TargetKind::label && kind_ != TargetKind::values) return;
  const HostTensor& target = row.sample.target;
  row.require(target.size() == dataset_.form.target.size);
  if (kind_ == TargetKind::label) {
    row.batch.targets.values<std::int32_t>()[row.place] =
        static_cast<std::int32_t>(class_id(row, target.at(0)));
    return;
  }
  Index at = 0;
  for (float& value : row.target()) value = static_cast<float>(target.at(at++));
}

void BatchMaker::augment_tensors(Row& row) const {
  const Grid input = grid(row.batch.inputs[0], row.place);
  const Symmetry symmetry = augmentation_.symmetry(input.size, row.random);
  symmetry.apply(input);
  if (kind_ == TargetKind::picture) symmetry.apply(grid(row.batch.targets, row.place));
  if (kind_ == TargetKind::boxes) {
    for (Object& object : row.batch.objects[row.place]) object.box = symmetry.apply(object.box, input.size);
  }
  augmentation_.erase(input, row.random);
}

Grid BatchMaker::grid(HostTensor& tensor, Index row) const {
  return Grid::of(row_of(tensor, row), std::span(tensor.shape).subspan(1), preprocessing_.channels_last());
}

Index BatchMaker::class_id(const Row& row, double label) const {
  const std::vector<Index>& ids = dataset_.class_ids;
  const Index count = ids.empty() ? dataset_.form.target.classes : std::ssize(ids);
  if (label < 0 || label >= static_cast<double>(count) || label != std::floor(label)) {
    throw Error(Fault::data, fmt::format("sample {} has label {}, but the classes run from 0 to {}",
                                         row.index, label, count - 1));
  }
  return ids.empty() ? static_cast<Index>(label) : ids[static_cast<Index>(label)];
}

}  // namespace lamina
