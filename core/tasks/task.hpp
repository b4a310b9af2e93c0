#pragma once

#include <lamina/loss.hpp>
#include <lamina/prediction.hpp>

#include "data/batch.hpp"
#include "data/preprocessing.hpp"
#include "model/description.hpp"
#include "tasks/scorer.hpp"

namespace lamina {

/// What it takes, beside the task, to make sense of a model's outputs.
struct Reading {
  const Preprocessing* preprocessing = nullptr;
  std::vector<std::string> classes;  ///< Their names, if they have any.
  Index top = 5;                     ///< How many of them to rank.

  [[nodiscard]] std::string class_name(Index id) const {
    return classes.empty() ? std::to_string(id) : classes.at(id);
  }
};

/// The shapes of a batch on both sides of a model.
struct Signature {
  Shape input;  ///< The first.
  std::vector<Shape> outputs;
};

/// What a model's outputs mean: their targets, their metrics and how they are shown. Its constructor reads
/// the options of a config's `task`. Several threads may use it at once.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// Why it cannot read such a model's outputs, or nothing if it can. The other functions assume that it can.
  [[nodiscard]] virtual std::optional<std::string> objection(const Signature& model) const = 0;
  /// If so, `model.input` gives the size for training, and other pictures keep their own.
  [[nodiscard]] virtual bool takes_any_size() const { return false; }
  /// Rebuilds the heads for this many classes. Throws a usage error that says why, if it cannot.
  virtual void set_classes(ModelDescription& description, Index count) const;
  /// Adjusts the initial weight or bias of one of `head_layers`, where no stored tensor fits it. `replaced`
  /// is the stored one for another number of classes, or null.
  virtual void start_head(std::size_t /*head*/, HostTensor& /*fresh*/, const HostTensor* /*replaced*/) const {
  }

  [[nodiscard]] virtual TargetForm target_form(const Signature& model) const = 0;
  /// What fills in a batch's `targets`, where the loader cannot. It serves batches of any number of samples.
  [[nodiscard]] virtual std::function<void(Batch&)> encoder(const Signature& /*model*/) const { return {}; }

  /// None if outputs of this kind can be scored but not trained.
  [[nodiscard]] virtual std::optional<std::string> default_loss() const = 0;
  /// Declares the graph's input `feed` for a batch's targets, and returns the batch's loss.
  [[nodiscard]] virtual Value emit_loss(Graph& graph, const Loss& loss, const Signature& model,
                                        std::span<const NamedValue> outputs,
                                        const std::string& feed) const = 0;

  [[nodiscard]] virtual std::unique_ptr<Scorer> make_scorer(const Reading& reading) const = 0;
  [[nodiscard]] virtual Prediction predict(std::span<const HostTensor> outputs, const Batch& batch,
                                           Index sample, const Reading& reading) const = 0;

  /// Whether `predict --out` writes pictures, by `illustrate`.
  [[nodiscard]] virtual bool illustrates() const { return false; }
  [[nodiscard]] virtual Image illustrate(Image picture, const Prediction& /*prediction*/) const {
    return picture;
  }
};

/// Those that a config's `task` may name.
[[nodiscard]] Catalog<Factory<Task>> builtin_tasks();

[[nodiscard]] std::unique_ptr<Task> make_classify_task(Options& options);
[[nodiscard]] std::unique_ptr<Task> make_detect_task(Options& options);
[[nodiscard]] std::unique_ptr<Task> make_regress_task(Options& options);

}  // namespace lamina
