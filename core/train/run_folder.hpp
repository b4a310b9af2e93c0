#pragma once

#include <cstdio>

#include "formats/model_file.hpp"
#include "tasks/task.hpp"

namespace lamina {

/// A line of metrics.csv.
struct MetricsRow {
  Index epoch = 0;  ///< From 1.
  Index step = 0;   ///< How many have been taken.
  double learning_rate = 0;
  double train_loss = 0;
  std::vector<Metric> validation;  ///< Empty within an epoch.
};

/// The files that a training run leaves. It never takes over another run's.
class RunFolder {
 public:
  static constexpr const char* config_name = "config.yaml";

  /// Makes the folder if need be, and writes the config. Throws a usage error if it holds a run already.
  RunFolder(std::filesystem::path path, const Setting& config, const std::vector<Metric>& task_metrics);

  /// Makes `runs/NAME-N`, with an N above those that are there.
  [[nodiscard]] static std::filesystem::path make_numbered(const std::string& name);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  void log(const MetricsRow& row);
  void save(const ModelFile& model, bool is_best) const;

 private:
  void append(const std::string& line);

  std::filesystem::path path_;
  std::size_t validation_columns_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> metrics_{nullptr, std::fclose};
};

}  // namespace lamina
