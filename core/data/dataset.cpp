#include "data/dataset.hpp"

#include <algorithm>
#include <numeric>

#include <lamina/error.hpp>

#include "data/shuffle.hpp"

namespace lamina {

Dataset open_dataset(DataSource& source, const SampleForm& form) {
  source.open(form);
  if (source.size() < 1) throw Error(Fault::data, "the data source holds no samples");
  Dataset dataset{&source, form, std::vector<Index>(source.size())};
  std::iota(dataset.indices.begin(), dataset.indices.end(), 0);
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
  held.indices.assign(first_held, kept.end());
  kept.erase(first_held, kept.end());
  std::ranges::sort(kept);
  std::ranges::sort(held.indices);
  return held;
}

Dataset shuffled(Dataset dataset, std::uint64_t seed, Index epoch) {
  shuffle(dataset.indices, random_key(seed, Stream::epoch_order, epoch));
  return dataset;
}

}  // namespace lamina
