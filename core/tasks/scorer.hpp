#pragma once

#include <map>

#include "data/batch.hpp"
#include "runtime/team.hpp"

namespace lamina {

struct Metric {
  std::string name;
  double value = 0;
  bool is_share = false;  ///< From 0 to 1; people see a percentage.

  /// "92.41%" or "0.2104".
  [[nodiscard]] std::string text() const;
};

/// A sample on which a model did badly.
struct Mistake {
  Index sample = 0;  ///< Its place in the pass.
  double badness = 0;
  std::string wanted;  ///< These two are for people.
  std::string given;
};

/// Keeps the worst of the mistakes that it is shown, the worst first.
class WorstMistakes {
 public:
  static constexpr std::size_t most = 24;

  /// Whether `add` would keep one so bad, and so whether describing it is worth the time.
  [[nodiscard]] bool admits(double badness) const {
    return kept_.size() < most || badness > kept_.back().badness;
  }
  void add(Mistake mistake);
  /// Keeps the worst of all ranks. This one has seen so many `samples`, which follow those of the ranks
  /// before it.
  void merge(const Team& team, Index samples);
  [[nodiscard]] const std::vector<Mistake>& kept() const { return kept_; }

 private:
  std::vector<Mistake> kept_;
};

struct ClassScore {
  Index id = 0;
  std::string name;
  Index samples = 0;  ///< For a detector, objects.
  double value = 0;   ///< A share.
};

/// How many samples of the first class were taken for the second. Counts of zero are left out.
using Confusion = std::map<std::pair<Index, Index>, Index>;

/// What lies behind a task's metrics. Any part may be empty.
struct Breakdown {
  std::string class_metric;         ///< What the classes' values are: "accuracy" or "ap50".
  std::vector<ClassScore> classes;  ///< Those that occur, by id.
  Confusion confusion;
  std::vector<Mistake> mistakes;
};

/// Adds up a task's metrics over batches.
class Scorer {
 public:
  Scorer() = default;
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  virtual ~Scorer() = default;

  virtual void add(std::span<const HostTensor> outputs, const Batch& batch) = 0;
  /// Makes it as if it had been given all ranks' batches, one rank after another. Every rank must call it.
  virtual void merge(const Team& team) = 0;
  /// Their names and order are the same before the first batch as after it.
  [[nodiscard]] virtual std::vector<Metric> metrics() const = 0;
  /// Of two models, the better has the higher merit.
  [[nodiscard]] virtual double merit() const = 0;
  [[nodiscard]] virtual Breakdown breakdown() const = 0;
};

}  // namespace lamina
