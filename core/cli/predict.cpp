#include <algorithm>

#include <fmt/format.h>
#include <malloc.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"
#include "config/keys.hpp"

namespace lamina::cli {
namespace {

constexpr std::size_t most_values_shown = 32;

std::string text_of(const RegressedValues& values) {
  if (values.size() <= most_values_shown) return fmt::format("{:.6g}", fmt::join(values, " "));
  return fmt::format("{:.6g} ... ({} values; --json gives them all)",
                     fmt::join(std::span(values).first(most_values_shown), " "), grouped(std::ssize(values)));
}

std::string text_of(const RankedClass& ranked) {
  return fmt::format("{} ({:.1f}%)", printable(ranked.name), 100 * ranked.score);
}

std::string text_of(const RankedClasses& classes) {
  std::string text;
  for (const RankedClass& ranked : classes) text.append(text.empty() ? "" : ", ").append(text_of(ranked));
  return text;
}

std::string text_of(const Detections& detections) {
  std::string text = fmt::format("{} object{}", detections.size(), detections.size() == 1 ? "" : "s");
  for (const auto& [what, box] : detections) {
    text += fmt::format("\n  {} at [{:.0f}, {:.0f}, {:.0f}, {:.0f}]", text_of(what), box.left, box.top,
                        box.right, box.bottom);
  }
  return text;
}

std::string text_of(const Image& image) {
  return fmt::format("restored at {}x{}", image.width, image.height);
}

void print_text(const FilePrediction& prediction) {
  const std::string input = printable(prediction.input.string());
  for (std::size_t i = 0; i < prediction.samples.size(); ++i) {
    fmt::print("{}{}: {}\n", input, prediction.samples.size() > 1 ? fmt::format("[{}]", i) : "",
               std::visit([](const auto& sample) { return text_of(sample); }, prediction.samples[i]));
  }
  for (std::size_t i = 0; prediction.samples.empty() && i < prediction.outputs.size(); ++i) {
    fmt::print("{}: {} has shape {}\n", input, output_name(i), shape_text(prediction.outputs[i].shape));
  }
  if (!prediction.written.empty() && !is_tensor_file(prediction.input))
    fmt::print("  written to {}\n", printable(prediction.written.string()));
}

/// A model from another tool does not say all this, so the user must be able to see what was assumed.
std::string settings_text(const Recipe& recipe) {
  const Preprocessing& preprocessing = recipe.data.preprocessing;
  std::string text = fmt::format(
      "input: {}; task: {}",
      (recipe.task->takes_any_size() ? preprocessing.at_own_size() : preprocessing).text(), recipe.task_name);
  const Setting task = get_key(recipe.config, {"task"});
  for (const Setting& option : task.items) {
    if (option.kind == Setting::Kind::scalar && option.key != "type")
      text += fmt::format(", {} {}", option.key, option.text);
  }
  if (!recipe.names_objective) text += " (assumed)";
  if (recipe.task->takes_any_size() || recipe.task_name == "regress") return text;
  if (recipe.data.classes.empty()) return text + "; classes: by number";
  const std::string source = get_key(recipe.config, {"data", "classes"}).text;
  return fmt::format("{}; classes: {} named{}{}", text, recipe.data.classes.size(),
                     source.empty() ? "" : " in ", source);
}

/// By default large blocks go back to the system when they are freed. Touching new pages is most of a
/// start-up, and the plan can have those that importing the model is done with.
void reuse_freed_memory() {
#ifdef __GLIBC__
  constexpr int highest_threshold = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, highest_threshold);
  mallopt(M_TRIM_THRESHOLD, 8 * highest_threshold);
#endif
}

void run(Invocation& call) {
  reuse_freed_memory();
  const Recipe recipe =
      read_recipe(without_unknown_loss(call.trained_source(), call.registry()), call.registry());
  require_weights(recipe);
  const std::vector<InputFiles> inputs =
      list_inputs(std::span(call.operands()).subspan(1), recipe.description.inputs.size());
  const auto out = call.flags().find<std::string>("out");
  const auto tensors =
      std::ranges::count_if(inputs, [](const InputFiles& files) { return is_tensor_file(files[0]); });
  if (out && tensors > 1)
    call.flags().fail("out", "it takes the outputs of one .npy input; run one at a time");

  Runner runner(recipe, call.registry(), call.open(recipe.backends, Mode::inference));
  call.start_trace(runner);
  if (tensors < std::ssize(inputs) && recipe.data.preprocessing.takes_pictures())
    call.note(settings_text(recipe));
  bool wrote = false;
  bool left_unread = false;
  const auto show = [&](const FilePrediction& prediction) {
    call.json() ? print_json(prediction) : print_text(prediction);
    wrote = wrote || !prediction.written.empty();
    left_unread = left_unread || (prediction.samples.empty() && !is_tensor_file(prediction.input));
  };
  predict_files(runner, inputs,
                {.top = call.count("top").value_or(Reading().top),
                 .tile = call.count("tile"),
                 .out = out,
                 .samples_on_device = call.flags().has("sample-on-device"),
                 .on_note = [&](const std::string& note) { call.note(note); },
                 .on_result = show});
  call.write_trace(runner);
  if (out && !wrote) call.note(fmt::format("--out is left empty: {} writes no pictures", recipe.task_name));
  if (left_unread) {
    call.note(
        "these outputs are no class scores: name a detector's layout with --head, or give --task restore for "
        "a "
        "picture; --out DIR writes them raw");
  }
}

}  // namespace

Command predict_command() {
  return {.name = "predict",
          .operands = {"MODEL", "INPUT..."},
          .summary = "Runs a model on pictures, folders of pictures or .npy tensors.",
          .example = "lamina predict runs/first/best.safetensors shoe.png photos/",
          .flags = with_model_flags(with_picture_flags(
              {{"out", "DIR",
                "write pictures with boxes, restored pictures, or raw outputs as output_0.npy, ..."},
               {"top", "N", "how many classes to show (5)"},
               {"sample-on-device", nullptr, "let the backend turn, resize, crop and letterbox pictures"},
               {"tile", "N", "restore in tiles of at most N pixels a side, to bound memory"}})),
          .run = run};
}

}  // namespace lamina::cli
