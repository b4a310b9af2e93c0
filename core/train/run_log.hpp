#pragma once

#include <cstdio>
#include <filesystem>

#include "tasks/scorer.hpp"

namespace lamina {

/// A line of metrics.csv.
struct MetricsRow {
  Index epoch = 0;  ///< From 1.
  Index step = 0;   ///< How many have been taken.
  double learning_rate = 0;
  double train_loss = 0;
  std::vector<Metric> validation;  ///< Empty within an epoch.
};

/// A run's metrics.csv and its TensorBoard events.
class RunLog {
 public:
  static constexpr const char* metrics_name = "metrics.csv";
  static constexpr const char* events_name = "events.out.tfevents.lamina";

  /// `columns` are the metrics of a validation. Of files that are there, it keeps this many rows and bytes.
  RunLog(const std::filesystem::path& folder, std::vector<Metric> columns, Index rows, Index event_bytes);

  void add(const MetricsRow& row);
  /// To the events alone.
  void add_step(Index step, double learning_rate, double loss);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index event_bytes() const { return event_bytes_; }
  /// The rows that have a validation.
  [[nodiscard]] const std::vector<MetricsRow>& epochs() const { return epochs_; }

 private:
  /// A file that only grows. What it is given reaches the system at once.
  class Journal {
   public:
    explicit Journal(std::filesystem::path path);
    void append(std::string_view bytes);

   private:
    [[noreturn]] void fail() const;

    std::filesystem::path path_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  };

  std::filesystem::path rewound_metrics(const std::filesystem::path& file, Index rows);
  void add_event(const std::string& record);

  std::vector<Metric> columns_;
  std::vector<MetricsRow> epochs_;
  Index rows_ = 0;
  Index event_bytes_ = 0;
  Journal metrics_;
  Journal events_;
};

}  // namespace lamina
