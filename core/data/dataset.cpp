#include "data/dataset.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <zlib.h>

#include "data/augmentation.hpp"
#include "data/picture_store.hpp"
#include "model/parameter.hpp"

namespace lamina {
namespace {

bool has_files(const Dataset& dataset) { return !dataset.source->picture_file(0).empty(); }

void leave_out_unusable(Dataset& dataset, const std::vector<std::string>& faults, const Loading& loading) {
  std::vector<Index> usable;
  std::vector<std::string> lines;
  for (Index i = 0; i < dataset.size(); ++i) {
    if (faults[i].empty()) {
      usable.push_back(dataset.indices[i]);
    } else {
      lines.push_back(fmt::format("  {}", faults[i]));
    }
  }
  if (lines.empty()) return;
  const std::string count = fmt::format("{} of {} pictures cannot be used", lines.size(), dataset.size());
  if (usable.empty() || !loading.skips_unreadable)
    throw Error(Fault::data, fmt::format("{}:\n{}", count, fmt::join(lines, "\n")));
  dataset.notes.push_back(count + ", and are left out:");
  std::ranges::move(lines, std::back_inserter(dataset.notes));
  dataset.indices = std::move(usable);
}

void load_pictures(Dataset& dataset, const DataSettings& settings, double detail,
                   const ReadingProgress& progress) {
  if (!has_files(dataset)) return;
  if (!settings.preprocessing.takes_pictures() || !dataset.form.further_inputs.empty()) {
    throw Error(
        Fault::usage,
        "the data is pictures, which need a model with one input of 1 or 3 channels, a height and a width");
  }
  const auto store = std::make_shared<PictureStore>(dataset, settings.preprocessing, detail);
  if (settings.loading.verifies)
    leave_out_unusable(dataset, store->preload(dataset.indices, settings.loading, progress),
                       settings.loading);
  if (dataset.form.target.kind == TargetKind::picture && !dataset.whole_pictures &&
      !store->keeps(dataset.indices)) {
    dataset.notes.emplace_back(
        "the pictures do not all fit data.cache_mb, so many a patch will cost the decoding of a whole "
        "picture; raise it, or cut the pictures up");
  }
  dataset.pictures = store;
}

/// How much of their paths all the files share, up to a folder.
std::size_t common_folder_length(const DataSource& source) {
  std::string common = source.picture_file(0);
  for (Index i = 1; i < source.size() && !common.empty(); ++i) {
    const std::string file = source.picture_file(i);
    common.erase(std::ranges::mismatch(common, file).in1, common.end());
  }
  return common.rfind('/') + 1;
}

/// The samples of each of the source's classes. Without labels, they are all of one.
std::map<Index, std::vector<Index>> by_class(const Dataset& dataset) {
  std::map<Index, std::vector<Index>> classes;
  Sample sample;
  const bool has_labels = dataset.form.target.kind == TargetKind::label;
  for (const Index index : dataset.indices) {
    if (has_labels) dataset.source->read(index, sample);
    classes[has_labels ? static_cast<Index>(sample.target.at(0)) : 0].push_back(index);
  }
  return classes;
}

/// Orders files so that any stretch from the end has an even share of each class, and returns how long a
/// stretch leaves each class a file. Names decide, so adding a file hardly changes the order.
Index order_by_class(std::vector<Index>& order, const Dataset& dataset, std::uint32_t key) {
  const std::size_t folder = common_folder_length(*dataset.source);
  std::vector<std::uint32_t> lots(dataset.source->size());
  for (const Index index : order)
    lots[index] = hash_words(hash_name(dataset.source->picture_file(index).string().substr(folder)), key);
  std::vector<double> depths(lots.size());
  auto classes = by_class(dataset);
  for (auto& [label, members] : classes) {
    std::ranges::stable_sort(members, {}, [&](Index index) { return lots[index]; });
    for (std::size_t rank = 1; rank < members.size(); ++rank) {
      depths[members[rank]] = (static_cast<double>(rank) + 0.5) / static_cast<double>(members.size());
    }
  }
  std::ranges::stable_sort(order, {}, [&](Index index) { return std::pair(depths[index], lots[index]); });
  return dataset.size() - std::ssize(classes);
}

void note_empty_classes(Dataset& dataset) {
  if (!has_files(dataset) || dataset.form.target.kind != TargetKind::label) return;
  const auto classes = by_class(dataset);
  const std::vector<std::string> names = dataset.source->class_names();
  for (Index id = 0; id < std::ssize(names); ++id) {
    if (!classes.contains(id))
      dataset.notes.push_back(fmt::format("the class \"{}\" has no picture to train on", names[id]));
  }
}

}  // namespace

Dataset open_dataset(DataSource& source, const SampleForm& form) {
  source.open(form);
  if (source.size() < 1) throw Error(Fault::data, "the data source holds no samples");
  Dataset dataset{&source, form, std::vector<Index>(source.size())};
  std::iota(dataset.indices.begin(), dataset.indices.end(), 0);
  dataset.notes = source.notes();
  return dataset;
}

Dataset hold_out_tenth(Dataset& dataset, std::uint64_t seed) {
  std::vector<Index> order = dataset.indices;
  const std::uint32_t key = random_key(seed, Stream::held_out);
  Index spare = dataset.size() - 1;
  if (has_files(dataset)) {
    spare = order_by_class(order, dataset, key);
  } else {
    shuffle(order, key);
  }
  if (spare < 1) {
    throw Error(Fault::data, "data.train has too few samples to hold one out; give data.val");
  }
  const auto first_held = order.end() - std::clamp<Index>(dataset.size() / 10, 1, spare);
  Dataset held = dataset;
  held.notes.clear();
  held.indices.assign(first_held, order.end());
  dataset.indices.assign(order.begin(), first_held);
  std::ranges::sort(dataset.indices);
  std::ranges::sort(held.indices);
  return held;
}

void draw_samples(Dataset& dataset) {
  const Index distinct = dataset.size();
  for (Index i = distinct; i < dataset.source->samples_per_epoch().value_or(0); ++i)
    dataset.indices.push_back(dataset.indices[i - distinct] + dataset.source->size());
}

bool gives_pictures(const Dataset& dataset, const Preprocessing& preprocessing) {
  if (has_files(dataset)) return true;
  Sample first;
  dataset.source->read(0, first);
  return preprocessing.takes_pictures() && is_image(first.input);
}

void prepare_for_training(Dataset& dataset, const DataSettings& settings, const ReadingProgress& progress) {
  const Augmentation augmentation = settings.augmentation ? *settings.augmentation : Augmentation();
  if (const auto objection =
          augmentation.objection(dataset.form, gives_pictures(dataset, settings.preprocessing)))
    throw Error(Fault::usage, fmt::format("data.augment: {}", *objection));
  const Size input = Grid::of({}, dataset.form.input, settings.preprocessing.channels_last()).size;
  load_pictures(dataset, settings, augmentation.detail(input), progress);
  note_empty_classes(dataset);
}

void prepare_for_scoring(Dataset& dataset, const DataSettings& settings, const ReadingProgress& progress) {
  dataset.whole_pictures = dataset.form.target.kind == TargetKind::picture && has_files(dataset);
  load_pictures(dataset, settings, 1, progress);
}

Dataset shuffled(Dataset dataset, std::uint64_t seed, Index epoch) {
  shuffle(dataset.indices, random_key(seed, Stream::epoch_order, epoch));
  return dataset;
}

std::string fingerprint(const Dataset& dataset) {
  constexpr Index probes = 256;
  uLong sum = 0;
  const auto add = [&](std::string_view text) {
    const std::string framed = fmt::format("{}:{}", text.size(), text);
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(framed.data()), framed.size());
  };
  for (const std::string& name : dataset.classes) add(name);
  const DataSource& source = *dataset.source;
  const std::size_t folder = common_folder_length(source);
  for (const Index index : dataset.indices) {
    const std::string file = source.picture_file(index % source.size());
    add(file.empty() ? std::to_string(index) : file.substr(folder));
  }
  Sample sample;
  for (Index i = 0; i < dataset.size(); i += ceil_div(dataset.size(), probes)) {
    const Index index = dataset.indices[i] % source.size();
    source.read(index, sample);
    for (const HostTensor* tensor : {&sample.input, &sample.target})
      add({tensor->values<char>().data(), tensor->bytes.size()});
    std::error_code no_file;
    add(std::to_string(std::filesystem::file_size(source.picture_file(index), no_file)));
  }
  return fmt::format("{}-{:08x}", dataset.size(), sum);
}

}  // namespace lamina
