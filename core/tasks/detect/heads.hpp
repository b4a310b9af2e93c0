#pragma once

#include "tasks/detect/anchors.hpp"
#include "tasks/detect/candidate.hpp"
#include "tasks/task.hpp"

namespace lamina {

/// How a detector's outputs hold its boxes.
class Head {
 public:
  Head() = default;
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  virtual ~Head() = default;

  /// Why such a model's outputs are not of this kind, or nothing. The other functions assume that they are.
  [[nodiscard]] virtual std::optional<std::string> objection(const Signature& model) const = 0;
  [[nodiscard]] virtual Index classes(const Signature& model) const = 0;
  /// One sample's boxes, each for every class in which it scores above `threshold`.
  [[nodiscard]] virtual std::vector<Candidate> candidates(const Signature& model,
                                                          std::span<const HostTensor> outputs, Index sample,
                                                          double threshold) const = 0;
  /// None if the model decodes its boxes itself, which leaves nothing to train against.
  [[nodiscard]] virtual std::span<const AnchorMap> maps() const { return {}; }
};

/// Reads `head`, and the options of that kind of head.
[[nodiscard]] std::unique_ptr<Head> read_head(Options& task);

}  // namespace lamina
