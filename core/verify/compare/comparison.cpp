#include "verify/compare/comparison.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include <fmt/format.h>

#include "graph/precisions.hpp"
#include "train/benchmark.hpp"
#include "train/pinning.hpp"
#include "train/prediction_files.hpp"
#include "verify/compare/answers.hpp"
#include "verify/compare/diagnosis.hpp"
#include "verify/compare/survey.hpp"
#include "verify/conformance.hpp"

namespace lamina {
namespace {

/// Enough for batch statistics, and few enough for the reference.
constexpr Index training_samples = 4;

Batch choose_batch(const Recipe& recipe, const Registry& registry, const CompareSettings& settings) {
  const std::optional<Index> fixed = recipe.description.inputs[0].batch;
  const Workload workload = choose_workload(
      recipe, settings.train, settings.batch.value_or(fixed.value_or(settings.train ? training_samples : 1)));
  if (settings.inputs.empty()) return random_batch(recipe, registry, workload);

  const std::vector<InputFiles> groups = list_inputs(settings.inputs, recipe.description.inputs.size());
  if (groups.size() != 1) {
    throw Error(Fault::usage,
                fmt::format("compare takes one input, but was given {}; for a batch, give a .npy file",
                            groups.size()));
  }
  Batch batch = read_inputs(recipe, groups[0]);
  if (workload.purpose == Purpose::train) add_random_targets(batch, recipe, registry);
  return batch;
}

/// Gives a contender the backends that pins name, from among those that were listed for the others.
void lend_pinned_backends(Contender& borrower, std::span<const Contender* const> all,
                          const ModelDescription& description) {
  for (const LayerDescription& layer : description.layers) {
    const auto is_named = [&](const Target& target) { return names_target(layer.pin.backend, target); };
    for (const Contender* lender : all) {
      if (layer.pin.backend.empty() || std::ranges::any_of(borrower.targets, is_named)) break;
      const auto found = std::ranges::find_if(lender->targets, is_named);
      if (found == lender->targets.end()) continue;
      borrower.targets.push_back({.name = found->name,
                                  .device = found->reopen(found->device->precision()),
                                  .factories = found->factories,
                                  .reopen = found->reopen,
                                  .reserved = true});
    }
  }
}

BackendFigures describe(const Contender& contender, const Engine& engine, std::optional<double> tolerance) {
  BackendFigures figures{.name = contender.name, .precision = precision_of(engine)};
  figures.tolerance = tolerance.value_or(verify::output_tolerance(figures.precision));
  figures.costs.startup_seconds = contender.open_seconds;
  for (const Target& target : engine.targets()) {
    figures.devices.push_back(fmt::format("{}: {}", target.name, target.device->description()));
    figures.is_software_renderer = figures.is_software_renderer || target.device->is_software_renderer();
  }
  return figures;
}

/// Whether a stage must move for the mismatch to go away.
bool is_implicated(const Comparison& comparison, const BackendFigures& backend, const Mismatch& mismatch,
                   std::size_t stage) {
  // A layer that only passes a large value on must not store it as a half either.
  if (mismatch.cause == Cause::overflow &&
      comparison.stages[stage].peak > verify::largest_number(backend.precision))
    return true;
  return backend.unfused.stages[stage].fault == mismatch.cause ||
         backend.fused.stages[stage].fault == mismatch.cause;
}

/// A backend that ran the whole model, and agreed.
struct Refuge {
  std::string backend;
  Precision precision = Precision::fp32;
};

void suggest_pins(const Comparison& comparison, const BackendFigures& backend, Mismatch& mismatch,
                  const Refuge& refuge) {
  const bool moves = mismatch.cause == Cause::wrong_kernel;
  if (mismatch.cause == Cause::rounding || (!moves && backend.precision != Precision::fp16)) return;
  mismatch.pinned_to = moves ? refuge.backend : "fp32";
  std::string pin = fmt::format("{}: {}", moves ? "backend" : "precision", mismatch.pinned_to);
  if (moves && refuge.precision != backend.precision)
    pin += fmt::format(", precision: {}", precision_name(refuge.precision));
  std::set<std::string> seen;
  std::ostringstream pins;
  for (std::size_t i = 0; i < comparison.stages.size(); ++i) {
    const Stage& stage = comparison.stages[i];
    if (stage.type.empty() || !is_implicated(comparison, backend, mismatch, i)) continue;
    if (!seen.insert(stage.layer).second) continue;
    pins << (seen.size() > 1 ? ", " : "") << std::quoted(stage.layer) << ": {" << pin << "}";
  }
  if (!seen.empty()) mismatch.pins = fmt::format("model.pins={{{}}}", pins.str());
}

}  // namespace

const BackendFigures* Comparison::first_at_fault() const {
  const auto first = std::ranges::min_element(backends, {}, [&](const BackendFigures& backend) {
    return backend.mismatch ? backend.mismatch->stage : stages.size();
  });
  return first != backends.end() && first->mismatch ? &*first : nullptr;
}

Comparison compare_backends(const Recipe& recipe, const Registry& registry, const CompareSettings& settings,
                            Contender reference, std::vector<Contender> contenders,
                            const std::function<void(const std::string&)>& on_start) {
  const Batch batch = choose_batch(recipe, registry, settings);
  std::vector<const Contender*> all;
  all.reserve(contenders.size() + 1);
  for (const Contender& contender : contenders) all.push_back(&contender);
  all.push_back(&reference);
  for (Contender& contender : contenders) lend_pinned_backends(contender, all, recipe.description);
  for (Contender& contender : contenders)
    contender.targets = with_pins(std::move(contender.targets), recipe.description);

  on_start(reference.name);
  Engine reference_engine(std::move(reference.targets));
  const verify::Record record(recipe, registry, batch, settings.train, reference_engine);
  if (record.stages().empty())
    recipe.fail({"model"}, "the model computes nothing, so there is nothing to compare");
  Comparison comparison{.reference = reference.name,
                        .trains = settings.train,
                        .input = batch.inputs[0].shape,
                        .stages = record.stages()};
  std::optional<Refuge> refuge;
  for (Contender& contender : contenders) {
    on_start(contender.name);
    Engine engine(std::move(contender.targets));
    BackendFigures& figures =
        comparison.backends.emplace_back(describe(contender, engine, settings.tolerance));
    const verify::Results results = survey(record, engine, settings.tolerance, figures);
    if (!settings.train) figures.answers = verify::compare_answers(recipe, batch, results, record.expected());
    if (!figures.mismatch && !refuge && engine.targets().size() == 1)
      refuge = Refuge{engine.targets()[0].name, figures.precision};
  }
  for (BackendFigures& backend : comparison.backends) {
    if (backend.mismatch)
      suggest_pins(comparison, backend, *backend.mismatch,
                   refuge.value_or(Refuge{reference_engine.targets().front().name}));
  }
  return comparison;
}

}  // namespace lamina
