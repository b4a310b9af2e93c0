#pragma once

#include <lamina/options.hpp>

#include "tasks/detect/candidate.hpp"

namespace lamina {

/// Non-maximum suppression: each box that is kept lowers the scores of those of its class that overlap it.
class Suppression {
 public:
  /// Reads `nms`, `iou`, `sigma` and `beta`.
  explicit Suppression(Options& task);

  /// Up to `most` of those whose scores stay above `threshold`, the best first.
  [[nodiscard]] std::vector<Candidate> survivors(const std::vector<Candidate>& candidates, double threshold,
                                                 Index most) const;

 private:
  /// The share of its score that a box keeps beside a better one.
  std::function<double(const Box&, const Box&)> share_left_;
};

}  // namespace lamina
