#include "cli/text.hpp"

#include <array>
#include <cmath>

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

namespace lamina::cli {

std::string printable(std::string_view text) {
  std::string result;
  unsigned char previous = 0;
  for (const unsigned char byte : text) {
    // In UTF-8, the second set of control characters is 0xc2 followed by 0x80 to 0x9f.
    const bool is_high_control = previous == 0xc2 && byte >= 0x80 && byte <= 0x9f;
    if (is_high_control) result.pop_back();
    if (is_high_control || byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += static_cast<char>(byte);
    }
    previous = byte;
  }
  return result;
}

std::vector<std::string> split_at(const std::string& list, char separator) {
  std::vector<std::string> parts;
  return boost::split(parts, list, [&](char c) { return c == separator; });
}

std::string grouped(Index number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string bytes_text(Index bytes) {
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

std::string clock_text(double seconds) {
  const Index whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string metrics_text(std::span<const Metric> metrics) {
  std::vector<std::string> parts;
  parts.reserve(metrics.size());
  for (const Metric& metric : metrics) parts.push_back(fmt::format("{} {}", metric.name, metric.text()));
  return fmt::to_string(fmt::join(parts, "  "));
}

std::string shared_step_text(const SharedStep& step) {
  return fmt::format(
      "a step: compute {:.2f} ms  communication {:.2f} ms, of which exposed {:.2f} ms  sent {} a rank",
      1e3 * step.compute_seconds(), 1e3 * step.traffic.seconds, 1e3 * step.traffic.exposed_seconds,
      bytes_text(static_cast<Index>(step.traffic.bytes)));
}

Table::Table(const std::vector<Column>& columns) : widths_(columns.size()) {
  std::vector<std::string> headings;
  for (const Column& column : columns) {
    aligns_.push_back(column.align);
    headings.push_back(column.heading);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = printable(row[i]);
    widths_.at(i) = std::max(widths_.at(i), row[i].size());
  }
  rows_.push_back(std::move(row));
}

void Table::print() const {
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += aligns_[i] == Align::left ? fmt::format("{:<{}}  ", row[i], widths_[i])
                                        : fmt::format("{:>{}}  ", row[i], widths_[i]);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace lamina::cli
