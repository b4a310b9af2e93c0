#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/workspace.hpp"
#include "formats/safetensors.hpp"

namespace lamina::test {

/// A workspace in which the program runs under mpiexec.
///
/// `smooth.yaml` is the Fashion network with SiLU and average pooling, so that no rounding can flip a choice
/// in it. It takes ten steps, and the last has two samples. `small.yaml` is a narrow one, with odd sizes.
class Cluster : public Workspace {
 public:
  Cluster();

  /// The shell's words that start the program so many times. One is a plain run.
  [[nodiscard]] static std::string program(int ranks);
  [[nodiscard]] Outcome launch(int ranks, const std::string& arguments);
  /// What it prints under `--json`. Throws if it fails.
  nlohmann::json result_of(int ranks, const std::string& arguments);

  /// Trains into a new folder, and returns all the tensors of the checkpoint.
  NamedTensors trained(int ranks, const std::string& arguments);
  [[nodiscard]] NamedTensors checkpoint(const std::string& folder) const;
  /// That of the last call of `trained`.
  [[nodiscard]] std::string last_folder() const { return "run" + std::to_string(runs_); }

 private:
  int runs_ = 0;
};

/// The largest difference in any of the `expected` tensors. Throws if one is missing.
[[nodiscard]] double distance(const NamedTensors& expected, const NamedTensors& given);

}  // namespace lamina::test
