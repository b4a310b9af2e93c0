#include <fmt/format.h>

#include "cli/comparison_page.hpp"
#include "cli/comparison_text.hpp"
#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/shell.hpp"
#include "config/keys.hpp"
#include "formats/files.hpp"
#include "verify/case_file.hpp"

namespace lamina::cli {
namespace {

/// Each option, and the input files, stand for a key of the `compare` section.
void lay_options_over(Setting& config, Invocation& call) {
  for (const char* flag : {"reference", "train", "batch", "tolerance", "html"}) {
    if (const Setting* value = call.flags().raw(flag)) set_key(config, {"compare", flag}, *value);
  }
  if (const Setting* file = call.flags().raw("save-case")) set_key(config, {"compare", "save_case"}, *file);
  if (const Setting* list = call.flags().raw("backends"))
    set_key(config, {"compare", "backends"}, Setting::strings(split_at(list->text, ',')));
  if (call.operands().size() > 1) {
    set_key(config, {"compare", "input"},
            Setting::strings({call.operands().begin() + 1, call.operands().end()}));
    if (!call.flags().has("batch")) set_key(config, {"compare", "batch"}, {});
  }
}

/// A comparison that left a backend out would seem to have passed it, so each must open.
Contender open_entry(Invocation& call, const std::string& name, const std::string& entry, Mode mode) {
  const Stopwatch clock;
  Contender contender{.name = name};
  for (const std::string& backend : split_at(entry, '+'))
    contender.targets.push_back(std::move(call.open({backend}, mode).front()));
  contender.open_seconds = clock.seconds();
  return contender;
}

Comparison run_comparison(Invocation& call, const Recipe& recipe, const CompareSettings& settings) {
  const Mode mode = settings.train ? Mode::training : Mode::inference;
  std::vector<Contender> contenders;
  contenders.reserve(settings.backends.size());
  for (const std::string& entry : settings.backends)
    contenders.push_back(open_entry(call, entry, entry, mode));
  // --precision is not meant for the reference.
  const std::string& name = settings.reference;
  Contender reference =
      open_entry(call, name, name.find('@') == std::string::npos ? name + "@fp32" : name, mode);
  if (!recipe.has_weights())
    call.note("the model has no weights, so it runs with those that training starts from");

  std::string current;
  try {
    return compare_backends(recipe, call.registry(), settings, std::move(reference), std::move(contenders),
                            [&](const std::string& entry) { call.note("running " + (current = entry)); });
  } catch (const OutOfMemory& error) {
    throw Error(Fault::backend,
                fmt::format("{}\nA comparison keeps every layer's result; try a smaller --batch or "
                            "--size.",
                            error.what()));
  } catch (const Error& error) {
    if (error.fault() != Fault::backend || current.empty() || current.find('+') != std::string::npos) throw;
    throw Error(Fault::backend,
                fmt::format("{}\nTo run what it declines elsewhere, write the entry as in {}+cpu.",
                            error.what(), current));
  }
}

void save_case(Invocation& call, const BackendFigures& backend, const Mismatch& mismatch,
               const std::filesystem::path& file) {
  verify::write_case(file, mismatch.evidence);
  // A case holds one layer, and `check` lists its backends between commas.
  const std::string backends = fmt::to_string(fmt::join(split_at(backend.name, '+'), ","));
  std::fflush(stdout);
  call.note("saved the case; replay it with: " + command_text(call,
                                                              {"check", backends, "--case", file.string()},
                                                              {"plugin", "precision", "threads"}));
}

void run(Invocation& call) {
  ModelSource source = call.trained_source();
  lay_options_over(source.config, call);
  const Recipe recipe = read_recipe(source, call.registry());
  const CompareSettings settings = read_compare_settings(source.config);
  const Comparison comparison = run_comparison(call, recipe, settings);
  call.json() ? print_json(comparison) : print_comparison(comparison);

  const BackendFigures* at_fault = comparison.first_at_fault();
  if (settings.html) {
    write_atomically(*settings.html, comparison_page(comparison, call.operands()[0], settings.inputs));
    std::fflush(stdout);
    call.note("wrote " + settings.html->string());
  }
  if (at_fault == nullptr || !at_fault->mismatch) {
    if (settings.save_case) call.note("nothing is at fault, so no case was saved");
    return;
  }
  if (settings.save_case) save_case(call, *at_fault, *at_fault->mismatch, *settings.save_case);
  throw Error(Fault::mismatch, verdict_text(comparison, *at_fault));
}

}  // namespace

Command compare_command() {
  return {
      .name = "compare",
      .operands = {"MODEL", "[INPUT...]"},
      .summary = "Shows each backend's error and time on a model, layer by layer.",
      .example = "lamina compare model.onnx photo.jpg --backends cpu,opencl,gles@fp16 --html compare.html",
      .flags = with_picture_flags(
          {{"backends", "A,B,...", "the backends to compare; A+B runs on B what A declines"},
           {"reference", "NAME", "the backend that they are measured against (reference)"},
           {"train", nullptr, "compare the loss and the gradients too"},
           {"batch", "N", "random samples, if there is no INPUT (1; with --train, 4)"},
           {"tolerance", "X", "the largest relative error of the outputs (1e-3 in fp32)"},
           {"html", "FILE", "also write a page with charts"},
           {"save-case", "FILE", "write the node at fault and its inputs, for `check --case`"},
           flag::weights,
           flag::size,
           flag::precision,
           flag::threads,
           flag::seed}),
      .run = run};
}

}  // namespace lamina::cli
