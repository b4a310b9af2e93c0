#include "train/run_folder.hpp"

#include <charconv>

#include <fmt/core.h>

#include "formats/files.hpp"
#include "formats/yaml.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr const char* metrics_name = "metrics.csv";
constexpr const char* best_name = "best.safetensors";
constexpr const char* last_name = "last.safetensors";

[[noreturn]] void refuse_taken(const fs::path& folder, std::string_view file) {
  throw Error(Fault::usage, fmt::format("{} already holds a run ({}); choose another folder with --out",
                                        folder.string(), file));
}

[[noreturn]] void fail_to_write(const fs::path& file) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(Fault::other, fmt::format("cannot write {}: {}", file.string(), reason));
}

/// The N of a name PREFIX-N, or 0.
Index run_number(const std::string& name, const std::string& prefix) {
  int number = 0;
  if (name.starts_with(prefix)) std::from_chars(&name[prefix.size()], name.data() + name.size(), number);
  return number;
}

}  // namespace

RunFolder::RunFolder(fs::path path, const Setting& config, const std::vector<Metric>& task_metrics)
    : path_(std::move(path)), validation_columns_(1 + task_metrics.size()) {
  make_folder(path_);
  for (const char* name : {best_name, last_name, config_name}) {
    if (fs::exists(path_ / name)) refuse_taken(path_, name);
  }
  // Of two runs that get this far together, only one can create the file.
  const fs::path metrics_path = path_ / metrics_name;
  metrics_.reset(std::fopen(metrics_path.c_str(), "wx"));
  if (!metrics_ && errno == EEXIST) refuse_taken(path_, metrics_name);
  if (!metrics_) fail_to_write(metrics_path);

  write_atomically(path_ / config_name, yaml_text(config));
  std::string header = "kind,epoch,step,learning_rate,train_loss,val_loss";
  for (const Metric& metric : task_metrics) header += ",val_" + metric.name;
  append(header);
}

fs::path RunFolder::make_numbered(const std::string& name) {
  const fs::path parent = "runs";
  const std::string prefix = name + "-";
  make_folder(parent);
  Index number = 0;
  for (const auto& entry : fs::directory_iterator(parent)) {
    number = std::max(number, run_number(entry.path().filename().string(), prefix));
  }
  while (true) {
    fs::path folder = parent / (prefix + std::to_string(++number));
    if (fs::create_directory(folder)) return folder;
  }
}

void RunFolder::log(const MetricsRow& row) {
  std::string line = fmt::format("{},{},{},{},{}", row.validation.empty() ? "step" : "epoch", row.epoch,
                                 row.step, row.learning_rate, row.train_loss);
  for (const Metric& metric : row.validation) line += fmt::format(",{}", metric.value);
  append(line.append(validation_columns_ - row.validation.size(), ','));
}

void RunFolder::save(const ModelFile& model, bool is_best) const {
  write_model_file(path_ / last_name, model);
  if (is_best) write_model_file(path_ / best_name, model);
}

void RunFolder::append(const std::string& line) {
  if (std::fputs((line + "\n").c_str(), metrics_.get()) == EOF || std::fflush(metrics_.get()) != 0) {
    fail_to_write(path_ / metrics_name);
  }
}

}  // namespace lamina
