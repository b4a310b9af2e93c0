#pragma once

#include "data/dataset.hpp"
#include "data/settings.hpp"

namespace lamina {

/// A sample's pixels, as far as they are the same in every epoch.
struct Decoded {
  Picture input;
  Image target;  ///< Where targets are pictures.
};

/// What a model that restores is given for a `clean` picture, whose sides are multiples of the whole scale.
[[nodiscard]] Image degraded(const Image& clean, const TargetForm& form);

/// Decodes a dataset's picture files, and keeps as many as fit its budget.
class PictureStore {
 public:
  /// `detail` is as for `Preprocessing::read`.
  PictureStore(const Dataset& dataset, const Preprocessing& preprocessing, double detail);

  /// Decodes these files on several threads. For each it returns why it is unusable, or an empty text.
  [[nodiscard]] std::vector<std::string> preload(std::span<const Index> indices, const Loading& loading,
                                                 const ReadingProgress& progress);

  [[nodiscard]] bool keeps(std::span<const Index> indices) const;

  /// Several threads may call it at once. Throws a data error that names the file.
  [[nodiscard]] std::shared_ptr<const Decoded> get(Index index) const;

 private:
  const DataSource* source_;
  TargetForm target_;
  Size least_;  ///< Of a target picture.
  Preprocessing preprocessing_;
  double detail_;
  std::vector<std::shared_ptr<const Decoded>> kept_;
};

}  // namespace lamina
