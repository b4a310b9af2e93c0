#pragma once

#include "train/evaluation.hpp"

namespace lamina::cli {

/// Shows progress on standard error: a bar that is redrawn on a terminal, and elsewhere a plain line now
/// and then.
class ProgressBar {
 public:
  /// `unit` is what is counted, as in "images".
  ProgressBar(bool quiet, std::string unit);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// Cheap enough to call on every step.
  void update(const std::string& title, const Progress& progress);
  /// Takes the bar off the screen until the next update, so that a line can be printed.
  void clear() noexcept;
  /// For `open_datasets`. It clears the bar when all files are read.
  [[nodiscard]] ReadingProgress for_reading();

 private:
  [[nodiscard]] std::string figures(const Progress& progress, double now) const;

  bool quiet_;
  bool on_terminal_;
  std::string unit_;
  bool visible_ = false;
  Stopwatch clock_;
  double shown_at_ = 0;

  struct Mark {
    double seconds = 0;
    Index done = 0;
  };
  std::optional<Mark> first_;  ///< Rates count from the first update, which leaves out the start-up.
};

}  // namespace lamina::cli
