#include "tasks/detect/suppression.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace lamina {
namespace {

/// The squared distance between the centres, over the squared diagonal of the box around both.
double relative_distance(const Box& a, const Box& b) {
  const double across = (a.left + a.right - b.left - b.right) / 2;
  const double down = (a.top + a.bottom - b.top - b.bottom) / 2;
  const double width = std::max(a.right, b.right) - std::min(a.left, b.left);
  const double height = std::max(a.bottom, b.bottom) - std::min(a.top, b.top);
  return (across * across + down * down) / (width * width + height * height);
}

struct Waiting {
  double score = 0;
  std::size_t candidate = 0;
  std::size_t compared = 0;  ///< With this many of the boxes kept in its class.

  /// Of two that tie, the earlier is the better.
  bool operator<(const Waiting& other) const {
    return std::pair(score, other.candidate) < std::pair(other.score, candidate);
  }
};

}  // namespace

Suppression::Suppression(Options& task) {
  const std::string kind = task.choice("nms", {"diou", "hard", "soft"}, "hard");
  // All are read for any kind, so that a model's stored options do not stand in the way of another.
  const double iou = task.get_or("iou", 0.45, zero_to_one);
  const double sigma = task.get_or("sigma", 0.5, positive);
  const double beta = task.get_or("beta", 0.6, positive);
  if (kind == "soft") {
    share_left_ = [sigma](const Box& a, const Box& b) {
      return std::exp(-std::pow(overlap(a, b), 2) / sigma);
    };
  } else if (kind == "diou") {
    share_left_ = [iou, beta](const Box& a, const Box& b) {
      return overlap(a, b) - std::pow(relative_distance(a, b), beta) > iou ? 0.0 : 1.0;
    };
  } else {
    share_left_ = [iou](const Box& a, const Box& b) { return overlap(a, b) > iou ? 0.0 : 1.0; };
  }
}

// Scores only fall, so a box need not meet those kept before it until it leads the queue. Most never do.
std::vector<Candidate> Suppression::survivors(const std::vector<Candidate>& candidates, double threshold,
                                              Index most) const {
  std::vector<Waiting> all(candidates.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {candidates[i].score, i};
  std::priority_queue queue(std::less<>(), std::move(all));
  std::map<Index, std::vector<Box>> kept_by_class;
  std::vector<Candidate> kept;
  while (!queue.empty() && std::ssize(kept) < most) {
    Waiting next = queue.top();
    queue.pop();
    const Candidate& candidate = candidates[next.candidate];
    std::vector<Box>& better = kept_by_class[candidate.id];
    const double before = next.score;
    while (next.compared < better.size() && next.score > threshold)
      next.score *= share_left_(better[next.compared++], candidate.box);
    if (next.score <= threshold) continue;
    if (next.score < before) {
      queue.push(next);
    } else {
      better.push_back(candidate.box);
      kept.push_back({candidate.id, next.score, candidate.box});
    }
  }
  return kept;
}

}  // namespace lamina
