#pragma once

#include "train/checkpoint.hpp"

namespace lamina {

/// Where a training run keeps its files. It never takes over another run's, and no two processes have one
/// folder at once.
class RunFolder {
 public:
  static constexpr const char* config_name = "config.yaml";
  static constexpr const char* report_name = "report.html";
  static constexpr const char* best_name = "best.safetensors";
  static constexpr const char* last_name = "last.safetensors";

  /// To watch is to read the checkpoint of a folder that another rank of the job has.
  enum class Use : std::uint8_t { start, resume, watch };

  /// To start in a folder that holds a run is a usage error. Nothing is written before `open`.
  explicit RunFolder(std::filesystem::path path, Use use = Use::start);
  /// `runs/NAME-N`. To start, N will be above those that are there; to resume, it is the highest.
  [[nodiscard]] static RunFolder numbered(const std::string& name, Use use);

  /// The one that the first rank chooses. The others never write to it.
  [[nodiscard]] static RunFolder shared(const Team& team, const std::function<RunFolder()>& choose);

  /// Empty for a new numbered folder, until it is open.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The checkpoint to resume from, if the run came as far as one.
  [[nodiscard]] std::optional<Checkpoint> checkpoint(const Registry& registry) const;

  /// Makes the folder if need be, and writes the config.
  void open(const Setting& config);

 private:
  RunFolder() = default;
  void claim();
  [[nodiscard]] bool has_checkpoint() const;

  std::filesystem::path path_;
  std::string name_;
  Use use_ = Use::start;
  std::shared_ptr<void> lock_;
};

}  // namespace lamina
