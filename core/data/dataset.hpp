#pragma once

#include <functional>
#include <memory>

#include <lamina/data_source.hpp>

#include "data/batch.hpp"

namespace lamina {

class PictureStore;
class Preprocessing;
struct DataSettings;

/// Some of an open source's samples, in an order. The source must outlive it.
struct Dataset {
  const DataSource* source = nullptr;
  SampleForm form;
  /// One beyond the source's size is a further draw of the sample at its remainder.
  std::vector<Index> indices;
  std::vector<std::string> classes;  ///< Their names, from the config or else from the data. May be empty.
  /// If there is one, it finishes each batch, on a worker thread.
  std::function<void(Batch&)> encode;

  std::vector<std::string> notes;  ///< For the user, a line each: files that were left out, and the like.
  std::vector<Index>
      class_ids;                ///< The model's for each of the source's classes. Empty if they are the same.
  bool whole_pictures = false;  ///< If so, samples keep their own sizes, and each is a batch.
  std::shared_ptr<const PictureStore> pictures;  ///< Null unless the samples are picture files.

  [[nodiscard]] Index size() const { return std::ssize(indices); }
  [[nodiscard]] Index batch_size(Index wanted) const { return whole_pictures ? 1 : wanted; }
};

/// Is told how many of a set's files have been read, and of how many.
using ReadingProgress = std::function<void(Index done, Index total)>;

/// Opens the source, and takes all its samples in their own order.
[[nodiscard]] Dataset open_dataset(DataSource& source, const SampleForm& form);

/// Gives the dataset the model's class names, if it has any, and matches the source's to them. Throws a data
/// error if a class is not the model's.
void match_classes(Dataset& dataset, std::vector<std::string> names);

/// Moves a seeded tenth of the samples, and at least one, to a dataset of their own. Both keep their order.
/// Of files it takes a tenth of each class, and never a class's last.
[[nodiscard]] Dataset hold_out_tenth(Dataset& dataset, std::uint64_t seed);

/// Makes an epoch as long as the source asks, with as many draws from each sample, or more from the first
/// few.
void draw_samples(Dataset& dataset);

/// Whether the model takes pictures, and the samples are files or 8-bit tensors of such.
[[nodiscard]] bool gives_pictures(const Dataset& dataset, const Preprocessing& preprocessing);

// One of these two makes a dataset ready for a `Loader`. They read any picture files, cache what fits, and
// leave out with a note those that cannot be used.
void prepare_for_training(Dataset& dataset, const DataSettings& settings,
                          const ReadingProgress& progress = {});
void prepare_for_scoring(Dataset& dataset, const DataSettings& settings,
                         const ReadingProgress& progress = {});

/// The order depends on the seed and the epoch, and not on the epochs before it.
[[nodiscard]] Dataset shuffled(Dataset dataset, std::uint64_t seed, Index epoch);

/// A short text that changes with the samples' count and order, the classes, the names of any files below
/// their common folder, and the contents or file sizes of some samples. Moving the data leaves it as it is.
[[nodiscard]] std::string fingerprint(const Dataset& dataset);

}  // namespace lamina
