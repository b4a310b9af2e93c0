#pragma once

#include <string>
#include <vector>

namespace lamina::cli {

class Invocation;

/// An option of a command.
struct Flag {
  const char* name;
  const char* value;  ///< What `--help` calls its value. Null for a switch.
  const char* help;
  bool repeats = false;
};

struct Command {
  std::string name;
  /// As `--help` shows them. Each is required, and a last one that ends in "..." may repeat.
  std::vector<std::string> operands;
  std::string summary;
  std::string example;
  bool takes_overrides = true;
  std::vector<Flag> flags;  ///< Beyond those that every command has.
  void (*run)(Invocation&) = nullptr;
};

/// The options that several commands share.
namespace flag {
inline constexpr Flag backend{"backend", "NAME[:INDEX],...", "backends, in order of preference (auto)"};
inline constexpr Flag batch{"batch", "N", "samples in a batch (1; with --train, train.batch)"};
inline constexpr Flag precision{"precision", "NAME", "fp32, tf32, bf16, fp16 or fixed (fp32)"};
inline constexpr Flag seed{"seed", "N", "the seed of all random choices (0)"};
inline constexpr Flag threads{"threads", "N", "CPU threads (the cores that the process may use)"};
inline constexpr Flag trace{"trace", "FILE", "write each kernel's times in Chrome's trace format"};
inline constexpr Flag weights{"weights", "FILE", "take the weights from this safetensors file"};
}  // namespace flag

/// A command's own options, and then those of every command that runs a model.
[[nodiscard]] inline std::vector<Flag> with_model_flags(std::vector<Flag> flags) {
  for (const Flag& shared :
       {flag::weights, flag::backend, flag::precision, flag::threads, flag::seed, flag::trace}) {
    flags.push_back(shared);
  }
  return flags;
}

[[nodiscard]] Command train_command();
[[nodiscard]] Command eval_command();
[[nodiscard]] Command predict_command();
[[nodiscard]] Command bench_command();
[[nodiscard]] Command inspect_command();
[[nodiscard]] Command check_command();
[[nodiscard]] Command plugins_command();

}  // namespace lamina::cli
