#pragma once

#include <functional>

#include <lamina/data_source.hpp>

#include "data/batch.hpp"

namespace lamina {

/// Some of an open source's samples, in an order. The source must outlive it.
struct Dataset {
  const DataSource* source = nullptr;
  SampleForm form;
  std::vector<Index> indices;
  std::vector<std::string> classes;  ///< Their names, from the config or else from the data. May be empty.
  /// If there is one, it finishes each batch, on a worker thread.
  std::function<void(Batch&)> encode;

  [[nodiscard]] Index size() const { return std::ssize(indices); }
};

/// Opens the source, and takes all its samples in their own order.
[[nodiscard]] Dataset open_dataset(DataSource& source, const SampleForm& form);

/// Moves a seeded tenth of the samples, and at least one, to a dataset of their own. Both keep their order.
[[nodiscard]] Dataset hold_out_tenth(Dataset& dataset, std::uint64_t seed);

/// The order depends on the seed and the epoch, and not on the epochs before it.
[[nodiscard]] Dataset shuffled(Dataset dataset, std::uint64_t seed, Index epoch);

}  // namespace lamina
