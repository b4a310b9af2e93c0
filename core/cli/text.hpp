#pragma once

#include "tasks/task.hpp"
#include "train/distributed/cost_meter.hpp"

namespace lamina::cli {

/// With each control character spelled out, so that a name from a file cannot drive the terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// "cuda,cpu" as its entries.
[[nodiscard]] std::vector<std::string> split_at(const std::string& list, char separator);

/// "1,234,567".
[[nodiscard]] std::string grouped(Index number);
/// "12.3 MiB".
[[nodiscard]] std::string bytes_text(Index bytes);
/// "0:07", "12:34" or "1:02:03".
[[nodiscard]] std::string clock_text(double seconds);
/// "loss 0.2104  top1 92.41%".
[[nodiscard]] std::string metrics_text(std::span<const Metric> metrics);
/// Where a step's time went, on one line.
[[nodiscard]] std::string shared_step_text(const SharedStep& step);

/// Rows of cells, printed in columns as wide as they need to be.
class Table {
 public:
  enum class Align : std::uint8_t { left, right };
  struct Column {
    std::string heading;
    Align align = Align::left;
  };

  explicit Table(const std::vector<Column>& columns);

  void add(std::vector<std::string> row);
  /// The headings come first.
  [[nodiscard]] const std::vector<std::vector<std::string>>& rows() const { return rows_; }
  [[nodiscard]] Align align(std::size_t column) const { return aligns_[column]; }
  /// To standard output.
  void print() const;

 private:
  std::vector<Align> aligns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace lamina::cli
