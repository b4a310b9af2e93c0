#include <algorithm>

#include <fmt/format.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"

namespace lamina::cli {
namespace {

constexpr std::size_t most_values_shown = 32;

std::string prediction_text(const Prediction& prediction) {
  if (const auto* values = std::get_if<RegressedValues>(&prediction)) {
    if (values->size() <= most_values_shown) return fmt::format("{:.6g}", fmt::join(*values, " "));
    return fmt::format("{:.6g} ... ({} values; --json gives them all)",
                       fmt::join(std::span(*values).first(most_values_shown), " "),
                       grouped(std::ssize(*values)));
  }
  std::vector<std::string> parts;
  for (const RankedClass& ranked : std::get<RankedClasses>(prediction)) {
    parts.push_back(fmt::format("{} ({:.1f}%)", printable(ranked.name), 100 * ranked.score));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

void print_text(const FilePrediction& prediction) {
  const std::string input = printable(prediction.input.string());
  for (std::size_t i = 0; i < prediction.samples.size(); ++i) {
    fmt::print("{}{}: {}\n", input, prediction.samples.size() > 1 ? fmt::format("[{}]", i) : "",
               prediction_text(prediction.samples[i]));
  }
  if (!prediction.samples.empty()) return;
  for (std::size_t i = 0; i < prediction.outputs.size(); ++i) {
    fmt::print("{}: {} has shape {}\n", input, output_name(i), shape_text(prediction.outputs[i].shape));
  }
}

void run(Invocation& call) {
  const Recipe recipe = call.recipe();
  require_weights(recipe);
  const std::vector<std::filesystem::path> files = list_inputs(std::span(call.operands()).subspan(1));
  const Index top = call.count("top").value_or(Reading().top);
  const auto out = call.flags().find<std::string>("out");
  const auto tensors = std::ranges::count_if(files, is_tensor_file);
  if (out && tensors > 1)
    call.flags().fail("out", "it takes the outputs of one .npy input; run one at a time");
  if (out && tensors == 0) call.note("--out is left empty: " + recipe.task_name + " writes no pictures");

  Runner runner(recipe, call.registry(), call.open(recipe.backends, Mode::inference));
  call.start_trace(runner);
  // One bad file must not cost the user the rest of a folder.
  std::vector<std::string> unreadable;
  for (const std::filesystem::path& file : files) {
    Batch batch;
    try {
      batch = read_input(recipe, file);
    } catch (const Error& error) {
      if (error.fault() != Fault::data || files.size() == 1) throw;
      unreadable.emplace_back(error.what());
      continue;
    }
    const FilePrediction prediction = predict_file(runner, file, std::move(batch), top);
    if (out && is_tensor_file(file)) write_outputs(*out, prediction.outputs);
    call.json() ? print_json(prediction) : print_text(prediction);
  }
  call.write_trace(runner);
  if (!unreadable.empty()) {
    throw Error(Fault::data, fmt::format("{} of {} inputs could not be read:\n  {}", unreadable.size(),
                                         files.size(), fmt::join(unreadable, "\n  ")));
  }
}

}  // namespace

Command predict_command() {
  return {.name = "predict",
          .operands = {"MODEL", "INPUT..."},
          .summary = "Runs a model on pictures, folders of pictures or .npy tensors.",
          .example = "lamina predict runs/first/best.safetensors shoe.png photos/",
          .flags = with_model_flags({{"out", "DIR", "write a tensor's raw outputs as DIR/output_0.npy, ..."},
                                     {"top", "N", "how many classes to show (5)"}}),
          .run = run};
}

}  // namespace lamina::cli
