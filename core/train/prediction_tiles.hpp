#pragma once

#include "train/runner.hpp"

namespace lamina {

/// Runs a model that restores on pictures of any size, a tile at a time. Tiles overlap by as far as the model
/// can see, so the result is that of the whole picture. The recipe must outlive it.
class Tiler {
 public:
  /// `side` bounds a tile; without one, the model's memory does. A model that takes only one size gets that.
  Tiler(const Recipe& recipe, const Registry& registry, std::optional<Index> side = {});

  /// Whether the model also looks at a tile as a whole, as channel attention does, so that seams may show.
  [[nodiscard]] bool sees_whole_tiles() const { return sees_whole_tiles_; }

  /// The model's input for a picture file.
  [[nodiscard]] Image read(const std::filesystem::path& file) const;
  /// The same for a picture in memory.
  [[nodiscard]] Image take(Image image) const;
  [[nodiscard]] Image restore(Runner& runner, const Image& input) const;
  /// As `Runner::score` for a batch of one picture. Of several tiles, the loss is their mean.
  [[nodiscard]] Runner::Scored score(Runner& runner, Batch& batch) const;

 private:
  /// A tile's place along one axis, and the stretch of the picture that it is used for.
  struct Stretch {
    Index start = 0;
    Index length = 0;
    Index first_used = 0;
    Index end_used = 0;
  };
  /// Gives the model's outputs for the tile at a column and a row.
  using TileRun = std::function<std::vector<HostTensor>(Batch&, const Stretch&, const Stretch&)>;

  [[nodiscard]] Image enlarged(Image image) const;
  [[nodiscard]] std::vector<Stretch> stretches(Index extent, Index side) const;
  [[nodiscard]] Image assemble(const Image& input, const TileRun& run) const;
  [[nodiscard]] HostTensor tile_of(const Image& image, const Stretch& column, const Stretch& row,
                                   Index scale) const;

  const Preprocessing& preprocessing_;
  TargetForm form_;
  Size side_;
  Index margin_ = 0;
  Index unit_ = 1;  ///< The model's largest stride, of which tiles' places and sizes are multiples.
  bool is_fixed_ = false;
  bool sees_whole_tiles_ = false;
};

/// The shapes of one sample, where a model that takes any size gets a small one for its open axes.
[[nodiscard]] Shapes sample_shapes(const Recipe& recipe);

/// Throws a data error if one of them holds an infinity or a NaN.
void require_finite(std::span<const HostTensor> outputs);

}  // namespace lamina
