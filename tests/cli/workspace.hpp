#pragma once

#include "support/temp_folder.hpp"
#include "train/data_files.hpp"

namespace lamina::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// The test fails unless the command ended with this status, and said each of the phrases on standard error.
void expect_failure(const Outcome& outcome, int status, const std::vector<std::string>& phrases);

/// A user's folder, with `net.yaml` and its data: noisy 8x8 pictures of a bar at one of three heights.
class Workspace : public TempFolder {
 public:
  static constexpr Index train_samples = 100;
  static constexpr Index test_samples = 25;

  Workspace();

  /// Runs a shell command in the folder.
  [[nodiscard]] Outcome shell(const std::string& command);
  [[nodiscard]] Outcome lamina(const std::string& arguments);
  /// Its standard output. Throws if it fails.
  std::string succeed(const std::string& arguments);

  [[nodiscard]] std::string read(const std::filesystem::path& name) const;

  /// Sample i of a set has label i % 3.
  [[nodiscard]] static HostTensor pictures(Index count);
  [[nodiscard]] static HostTensor labels(Index count);
};

}  // namespace lamina::test
