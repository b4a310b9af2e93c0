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
  /// As `--help` shows them. Each is required unless it is in brackets, and a last one with "..." may repeat.
  std::vector<std::string> operands;
  std::string summary;
  std::string example;
  bool takes_overrides = true;
  std::vector<Flag> flags;  ///< Beyond those that every command has.
  void (*run)(Invocation&) = nullptr;
  bool joins_ranks = false;  ///< If so, `run` starts with `Invocation::join`.
};

/// The options that several commands share.
namespace flag {
inline constexpr Flag backend{"backend", "NAME[:INDEX],...", "backends, in order of preference (auto)"};
inline constexpr Flag batch{"batch", "N", "samples in a batch (1; with --train, train.batch)"};
inline constexpr Flag precision{"precision", "NAME", "fp32, tf32, bf16, fp16 or fixed (fp32)"};
inline constexpr Flag seed{"seed", "N", "the seed of all random choices (0)"};
inline constexpr Flag threads{"threads", "N", "CPU threads (the cores that the process may use)"};
inline constexpr Flag trace{"trace", "FILE", "write each kernel's times in Chrome's trace format"};
inline constexpr Flag weights{"weights", "FILE", "take the weights from this file"};
inline constexpr Flag size{"size", "WIDTH[xHEIGHT]", "the size of the model's input"};
}  // namespace flag

/// A command's own options, and then those of every command that runs a model.
[[nodiscard]] inline std::vector<Flag> with_model_flags(std::vector<Flag> flags) {
  for (const Flag& shared :
       {flag::weights, flag::size, flag::backend, flag::precision, flag::threads, flag::seed, flag::trace}) {
    flags.push_back(shared);
  }
  return flags;
}

/// Adds those that say how to prepare pictures and how to read a model's outputs.
[[nodiscard]] inline std::vector<Flag> with_picture_flags(std::vector<Flag> flags) {
  flags.insert(flags.end(), {{"fit", "NAME", "stretch, crop, letterbox or none"},
                             {"channel-order", "NAME", "rgb or bgr"},
                             {"mean", "X[,X,X]", "subtracted from pixels scaled to 0..1"},
                             {"std", "X[,X,X]", "what they are then divided by"},
                             {"region", "L,T,R,B", "use only this part of each picture, in its pixels"},
                             {"rotate", "DEGREES", "turn it clockwise by 90, 180 or 270"},
                             {"classes", "FILE", "class names, one a line"},
                             {"task", "NAME", "classify, detect, restore or regress"},
                             {"head", "NAME", "a detector's output layout, such as yolov5 or yolov8"},
                             {"conf", "X", "the least score of a box (0.25; for eval, 0.005)"},
                             {"iou", "X", "the overlap above which a weaker box is dropped (0.45)"},
                             {"nms", "NAME", "hard, soft or diou"}});
  return flags;
}

[[nodiscard]] Command train_command();
[[nodiscard]] Command eval_command();
[[nodiscard]] Command predict_command();
[[nodiscard]] Command bench_command();
[[nodiscard]] Command inspect_command();
[[nodiscard]] Command export_command();
[[nodiscard]] Command calibrate_command();
[[nodiscard]] Command compare_command();
[[nodiscard]] Command check_command();
[[nodiscard]] Command plugins_command();
[[nodiscard]] Command configs_command();

}  // namespace lamina::cli
