#include "data/dataset.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <zlib.h>

#include "data/augmentation.hpp"
#include "data/picture_store.hpp"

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
  dataset.pictures = store;
}

/// The same number of draws from each sample, or more from the first few. Fewer than one each would leave
/// some out of every epoch.
void draw_samples(Dataset& dataset, Index count) {
  const Index distinct = dataset.size();
  for (Index i = distinct; i < count; ++i)
    dataset.indices.push_back(dataset.indices[i - distinct] + dataset.source->size());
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
  if (dataset.size() < 2) {
    throw Error(Fault::data, "data.train has one sample, so none can be held out; give data.val");
  }
  std::vector<Index>& kept = dataset.indices;
  shuffle(kept, random_key(seed, Stream::held_out));
  const auto first_held = kept.end() - std::max<Index>(1, dataset.size() / 10);
  Dataset held = dataset;
  held.notes.clear();
  held.indices.assign(first_held, kept.end());
  kept.erase(first_held, kept.end());
  std::ranges::sort(kept);
  std::ranges::sort(held.indices);
  return held;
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
  draw_samples(dataset, dataset.source->samples_per_epoch().value_or(0));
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
    source.read(dataset.indices[i] % source.size(), sample);
    add({sample.target.values<char>().data(), sample.target.bytes.size()});
  }
  return fmt::format("{}-{:08x}", dataset.size(), sum);
}

}  // namespace lamina
