#pragma once

#include <lamina/data_source.hpp>
#include <lamina/optimizer.hpp>

#include "data/preprocessing.hpp"
#include "model/description.hpp"
#include "tasks/task.hpp"
#include "train/schedule.hpp"

namespace lamina {

/// A config's `train` section.
struct TrainSettings {
  Index epochs = 1;
  std::optional<Index> steps;  ///< Takes the place of `epochs`.
  Index batch = 1;
  bool shuffle = true;
  std::optional<Index> log_every;
  std::unique_ptr<Loss> loss;
  std::unique_ptr<Optimizer> optimizer;
  double learning_rate = 0;
  Schedule schedule;
};

/// All that a config says, checked. No file that it names has been opened.
struct Recipe {
  std::string task_name;
  bool names_objective = false;  ///< Whether it gives a task or a loss; a bare network gives neither.
  std::vector<std::string> backends;
  std::uint64_t seed = 0;
  ModelDescription description;
  std::optional<std::filesystem::path> weights;
  Preprocessing preprocessing;
  std::vector<std::string> classes;
  std::unique_ptr<DataSource> train_data;  ///< Each may be null.
  std::unique_ptr<DataSource> val_data;
  TrainSettings train;
  Setting config;  ///< What it was read from, with absolute paths.

  [[nodiscard]] const Task& task() const { return task_named(task_name); }

  /// Throws a usage error about a key, given by its path, with the place where it or its section stands.
  [[noreturn]] void fail(const std::vector<std::string>& key, const std::string& message) const;
};

/// Whether a MODEL is a file that training wrote, and not a YAML config.
[[nodiscard]] bool is_model_file(const std::filesystem::path& file);

/// The config that a MODEL file stands for, with the overrides applied: a YAML file's own, or for a model
/// file its task, loss, network, weights, preprocessing and classes.
[[nodiscard]] Setting model_config(const std::filesystem::path& file,
                                   const std::vector<std::string>& overrides, const Registry& registry);

/// The value of a key, given by its path, or a null setting.
[[nodiscard]] Setting get_key(const Setting& config, const std::vector<std::string>& key);

/// Sets a key, given by its path, and makes the sections that lead to it.
void set_key(Setting& config, const std::vector<std::string>& key, Setting value);

[[nodiscard]] Recipe read_recipe(const Setting& config, const Registry& registry);

}  // namespace lamina
