#include "train/run_log.hpp"

#include <charconv>
#include <optional>
#include <utility>

#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>

#include "formats/event_log.hpp"
#include "formats/files.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

std::string row_text(const MetricsRow& row, std::size_t columns) {
  std::string line = fmt::format("{},{},{},{},{}", row.validation.empty() ? "step" : "epoch", row.epoch,
                                 row.step, row.learning_rate, row.train_loss);
  for (const Metric& metric : row.validation) line += fmt::format(",{}", metric.value);
  return line.append(columns - row.validation.size(), ',') += '\n';
}

/// Nothing for the header, or for a line that is not Lamina's.
std::optional<MetricsRow> parse_row(const std::string& line, const std::vector<Metric>& columns) {
  std::vector<std::string> cells;
  boost::split(cells, line, [](char c) { return c == ','; });
  if (cells[0] != "step" && cells[0] != "epoch") return {};
  std::size_t next = 1;
  const auto read = [&](auto& number) {
    if (next == cells.size()) return false;
    const std::string& cell = cells[next++];
    return std::from_chars(cell.data(), cell.data() + cell.size(), number).ec == std::errc{};
  };
  MetricsRow row;
  bool whole = read(row.epoch) && read(row.step) && read(row.learning_rate) && read(row.train_loss);
  if (cells[0] == "epoch") row.validation = columns;
  for (Metric& metric : row.validation) whole = whole && read(metric.value);
  return whole ? std::optional(row) : std::nullopt;
}

/// Cuts the file to that many bytes. One that is shorter may end within a record, so it starts again.
Index rewind_events(const fs::path& file, Index bytes) {
  if (!fs::exists(file)) return 0;
  const Index kept = std::cmp_less(fs::file_size(file), bytes) ? 0 : bytes;
  fs::resize_file(file, kept);
  return kept;
}

}  // namespace

RunLog::Journal::Journal(fs::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "abe"), std::fclose) {
  if (!file_) fail();
}

void RunLog::Journal::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1 || std::fflush(file_.get()) != 0) fail();
}

void RunLog::Journal::fail() const {
  const std::string reason = std::generic_category().message(errno);
  throw Error(Fault::other, fmt::format("{}: cannot write it: {}", path_.string(), reason));
}

RunLog::RunLog(const fs::path& folder, std::vector<Metric> columns, Index rows, Index event_bytes)
    : columns_(std::move(columns)),
      event_bytes_(rewind_events(folder / events_name, event_bytes)),
      metrics_(rewound_metrics(folder / metrics_name, rows)),
      events_(folder / events_name) {
  if (event_bytes_ == 0) add_event(event_log_header());
}

fs::path RunLog::rewound_metrics(const fs::path& file, Index rows) {
  std::string text = "kind,epoch,step,learning_rate,train_loss";
  for (const Metric& metric : columns_) text.append(",val_").append(metric.name);
  text += '\n';
  std::ifstream earlier(file);
  for (std::string line; rows_ < rows && std::getline(earlier, line);) {
    const std::optional<MetricsRow> row = parse_row(line, columns_);
    if (!row) continue;
    text += row_text(*row, columns_.size());
    ++rows_;
    if (!row->validation.empty()) epochs_.push_back(*row);
  }
  write_atomically(file, text);
  return file;
}

void RunLog::add(const MetricsRow& row) {
  metrics_.append(row_text(row, columns_.size()));
  ++rows_;
  if (row.validation.empty()) return;
  epochs_.push_back(row);
  std::vector<TaggedScalar> scalars = {{"train/epoch_loss", row.train_loss}};
  for (const Metric& metric : row.validation)
    scalars.push_back({fmt::format("val/{}", metric.name), metric.value});
  add_event(scalars_event(row.step, scalars));
}

void RunLog::add_step(Index step, double learning_rate, double loss) {
  const std::vector<TaggedScalar> scalars = {{"train/loss", loss}, {"train/learning_rate", learning_rate}};
  add_event(scalars_event(step, scalars));
}

void RunLog::add_event(const std::string& record) {
  events_.append(record);
  event_bytes_ += std::ssize(record);
}

}  // namespace lamina
