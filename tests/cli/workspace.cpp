#include "cli/workspace.hpp"

#include <cstdlib>

#include <sys/wait.h>

#include "formats/files.hpp"
#include "support/support.hpp"

namespace lamina::test {

void expect_failure(const Outcome& outcome, int status, const std::vector<std::string>& phrases) {
  BOOST_TEST(outcome.status == status, "status " << outcome.status << ": " << outcome.err);
  for (const std::string& phrase : phrases) {
    BOOST_TEST(outcome.err.find(phrase) != std::string::npos, "no \"" << phrase << "\" in: " << outcome.err);
  }
}

Workspace::Workspace() {
  write("data/train-images-idx3-ubyte.gz", gzipped(idx_bytes(pictures(train_samples))));
  write("data/train-labels-idx1-ubyte.gz", gzipped(idx_bytes(labels(train_samples))));
  write("data/test-images-idx3-ubyte", idx_bytes(pictures(test_samples)));
  write("data/test-labels-idx1-ubyte", idx_bytes(labels(test_samples)));
  write("bare.yaml", R"(model:
  input: [1, 8, 8]
  layers:
    - {type: conv, name: conv, channels: 4, kernel: 3, padding: same, bias: false}
    - {type: batch_norm, name: bn}
    - relu
    - {type: max_pool, kernel: 2}
    - flatten
    - {type: dropout, rate: 0.1}
    - {type: dense, name: head, units: 3}
)");
  write("net.yaml", R"(include: bare.yaml
task: classify
backends: [auto]
data:
  classes: [top, "\"middle\", \e[31m", "bas à côté"]
  normalize: {mean: 0.3, std: 0.25}
  train: {type: idx, images: data/train-images-idx3-ubyte.gz, labels: data/train-labels-idx1-ubyte.gz}
  val: {type: idx, images: data/test-images-idx3-ubyte, labels: data/test-labels-idx1-ubyte}
train:
  epochs: 3
  batch: 16
  optimizer: {type: sgd, lr: 0.02, momentum: 0.9, nesterov: true, weight_decay: 5e-4}
  schedule: {type: cosine, warmup: 0.2}
)");
}

Outcome Workspace::shell(const std::string& command) {
  write(".command", "unset LAMINA_PLUGIN_PATH\n" + command);
  const std::string line = "cd '" + path().string() + "' && sh .command >.out 2>.err";
  const int status = std::system(line.c_str());
  return {WEXITSTATUS(status), read(".out"), read(".err")};
}

Outcome Workspace::lamina(const std::string& arguments) { return shell("'" LAMINA_PROGRAM "' " + arguments); }

std::string Workspace::succeed(const std::string& arguments) {
  const Outcome outcome = lamina(arguments);
  if (outcome.status != 0) throw std::runtime_error("lamina " + arguments + " failed: " + outcome.err);
  return outcome.out;
}

std::string Workspace::read(const std::filesystem::path& name) const {
  InputFile file(path() / name);
  return file.read_text(file.remaining(), "its contents");
}

HostTensor Workspace::pictures(Index count) {
  HostTensor tensor = random_tensor({count, 8, 8}, count, 0, 120, DType::u8);
  for (Index sample = 0; sample < count; ++sample) {
    for (Index x = 0; x < 8; ++x) tensor.set(64 * sample + 8 * (3 * (sample % 3)) + x, 230);
  }
  return tensor;
}

HostTensor Workspace::labels(Index count) {
  HostTensor tensor = HostTensor::zeros({count}, DType::u8);
  for (Index sample = 0; sample < count; ++sample) tensor.set(sample, static_cast<double>(sample % 3));
  return tensor;
}

}  // namespace lamina::test
