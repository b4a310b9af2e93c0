#pragma once

#include <lamina/data_source.hpp>
#include <lamina/options.hpp>

#include "data/grid.hpp"
#include "data/random.hpp"
#include "data/tint.hpp"

namespace lamina {

/// A config's `data.augment`: it draws the changes that a sample undergoes in training.
class Augmentation {
 public:
  /// One that changes nothing.
  Augmentation() = default;
  explicit Augmentation(Options& options);

  /// Why it cannot be applied to such samples, or nothing if it can.
  [[nodiscard]] std::optional<std::string> objection(const SampleForm& form, bool are_pictures) const;

  /// How many times its usual frame's resolution a picture should keep.
  [[nodiscard]] double detail(Size input) const;
  /// Takes the place of the usual frame of a picture of its `own` size.
  [[nodiscard]] Box frame(Box usual, Size own, Size input, Random& random) const;

  [[nodiscard]] Tint tint(Random& random) const;
  [[nodiscard]] Symmetry symmetry(Size size, Random& random) const;
  void erase(const Grid& grid, Random& random) const;

  [[nodiscard]] bool mixes() const { return mixup_ > 0; }
  [[nodiscard]] double own_share(Random& random) const { return random.beta(mixup_); }

 private:
  using Interval = std::pair<double, double>;

  /// Rectangles, by their share of a picture's area and by their width over their height.
  struct Rectangles {
    Interval area;
    Interval aspect;

    /// Null if the key is absent or false. `usual` is for `true`, and for what a map leaves out.
    [[nodiscard]] static std::optional<Rectangles> read(Options& options, const std::string& key,
                                                        const Rectangles& usual);
    /// One that lies inside, unless ten tries find none.
    [[nodiscard]] std::optional<Box> draw(Size bounds, Random& random) const;
  };

  [[nodiscard]] bool crops() const { return crop_ || pad_ > 0 || resize_ > 0; }
  [[nodiscard]] bool jitters() const { return scale_ != Interval{1, 1} || translate_ > 0; }

  Index resize_ = 0;
  bool crop_ = false;
  Index pad_ = 0;
  std::optional<Rectangles> resized_crop_;
  Interval scale_ = {1, 1};
  double translate_ = 0;
  bool flip_x_ = false;
  bool flip_y_ = false;
  bool turn_ = false;
  std::optional<Tint> color_;  ///< How far each part may stray.
  std::optional<Rectangles> erase_;
  double erase_chance_ = 0.5;
  double mixup_ = 0;
};

}  // namespace lamina
