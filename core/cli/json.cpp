#include "cli/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/comparison_text.hpp"
#include "graph/precisions.hpp"

namespace lamina::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A file's name need not be valid UTF-8, but JSON must be.
std::string text_of(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

void print(const Json& json) { fmt::print("{}\n", text_of(json)); }

template <class Items, class Describe>
Json array_of(const Items& items, const Describe& describe) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(describe(item));
  return array;
}

Json evaluation_fields(const Evaluation& evaluation) {
  Json json = {{"samples", evaluation.samples}};
  for (const Metric& metric : evaluation.metrics) json[metric.name] = metric.value;
  return json;
}

Json class_fields(const RankedClass& ranked) {
  return {{"class_id", ranked.id}, {"name", ranked.name}, {"score", ranked.score}};
}

Json detection_fields(const Detection& detection) {
  Json json = class_fields(detection.what);
  json["box"] = {detection.box.left, detection.box.top, detection.box.right, detection.box.bottom};
  return json;
}

Json prediction_fields(const Prediction& prediction) {
  if (const auto* values = std::get_if<RegressedValues>(&prediction)) return {{"values", *values}};
  if (const auto* found = std::get_if<Detections>(&prediction))
    return {{"detections", array_of(*found, detection_fields)}};
  if (const auto* picture = std::get_if<Image>(&prediction))
    return {{"width", picture->width}, {"height", picture->height}};
  return {{"classes", array_of(std::get<RankedClasses>(prediction), class_fields)}};
}

Json step_fields(const StepSummary& step) {
  return {{"layer", step.layer},
          {"op", step.op},
          {"shapes", step.shapes},
          {"backend", step.backend},
          {"variant", step.variant},
          {"layout", step.layout},
          {"multiply_adds", step.multiply_adds},
          {"tensor_bytes", step.tensor_bytes},
          {"hoisted", step.hoisted},
          {"declined", step.declined}};
}

Json inspected_step_fields(const InspectedStep& step) {
  Json json = step_fields(step);
  json.update({{"layers", step.layers},
               {"read_layout", step.read_layout},
               {"passes", step.drawn.passes},
               {"texel_fetches", step.drawn.texel_fetches}});
  if (step.op == "transfer") json.update({{"from", step.source}, {"bytes", step.bytes}});
  return json;
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json stage_fields(const Comparison& comparison, const StageFigures& figures) {
  if (figures.fused_into) return {{"fused_into", comparison.stages[*figures.fused_into].layer}};
  return {{"ms", 1e3 * figures.seconds},
          {"error", or_null(figures.error)},
          {"own_error", or_null(figures.own_error)},
          {"sensitive", figures.is_sensitive},
          {"fault", figures.fault ? Json(cause_name(*figures.fault)) : Json()},
          {"kernel", figures.kernel}};
}

/// The fields that say whether a backend agrees, and if not, where and why. Null stands for one that does.
Json verdict_fields(const Comparison& comparison, const BackendFigures* backend) {
  if (backend == nullptr || !backend->mismatch)
    return {{"agree", true}, {"first_mismatch", nullptr}, {"cause", nullptr}};
  const Mismatch& mismatch = *backend->mismatch;
  return {{"agree", false},
          {"first_mismatch", comparison.stages[mismatch.stage].layer},
          {"cause", cause_name(mismatch.cause)},
          {"in_gradient", comparison.stages[mismatch.stage].backward},
          {"only_fused", mismatch.only_fused},
          {"detail", mismatch.detail},
          {"pins", mismatch.pins}};
}

Json backend_fields(const Comparison& comparison, const BackendFigures& backend) {
  const Costs& costs = backend.costs;
  Json json = {{"name", backend.name}};
  json.update(verdict_fields(comparison, &backend));
  json.update({{"devices", backend.devices},
               {"software_renderer", backend.is_software_renderer},
               {"precision", precision_name(backend.precision)},
               {"tolerance", backend.tolerance},
               {"output_error", backend.fused.output_error},
               {"gradient_error", or_null(backend.fused.gradient_error)},
               {"top_class_changed", or_null(backend.answers.top_class_changed)},
               {"boxes_changed", or_null(backend.answers.boxes_changed)},
               {"startup_ms", 1e3 * costs.startup_seconds},
               {"run_ms", 1e3 * costs.run_seconds},
               {"compute_ms", 1e3 * costs.compute_seconds},
               {"transfer_ms", 1e3 * costs.transfer_seconds},
               {"gflops", costs.gflops()},
               {"memory_bytes", costs.memory_bytes}});
  for (std::size_t i = 0; i < comparison.stages.size(); ++i) {
    const Stage& stage = comparison.stages[i];
    json["layers"].push_back({{"name", stage.layer},
                              {"type", stage.type},
                              {"gradient", stage.backward},
                              {"shape", stage.shape},
                              {"peak", stage.peak},
                              {"unfused", stage_fields(comparison, backend.unfused.stages[i])},
                              {"fused", stage_fields(comparison, backend.fused.stages[i])}});
  }
  return json;
}

Json shared_step_fields(const SharedStep& step) {
  return {{"ranks", step.ranks},
          {"step_ms", 1e3 * step.seconds},
          {"compute_ms", 1e3 * step.compute_seconds()},
          {"communication_ms", 1e3 * step.traffic.seconds},
          {"exposed_ms", 1e3 * step.traffic.exposed_seconds},
          {"bytes_sent", std::llround(step.traffic.bytes)}};
}

}  // namespace

void print_json(const TrainingResult& result) {
  Json json = {{"steps", result.steps}, {"seconds", result.seconds}};
  json.update(evaluation_fields(result.last_epoch.validation));
  json["images_per_s"] = result.last_epoch.images_per_second;
  json["folder"] = result.folder.string();
  if (const auto& step = result.last_epoch.shared_step) json.update(shared_step_fields(*step));
  print(json);
}

void print_json(const Evaluation& evaluation, bool per_class) {
  Json json = evaluation_fields(evaluation);
  if (per_class) {
    const Breakdown& breakdown = evaluation.breakdown;
    json["classes"] = array_of(breakdown.classes, [&](const ClassScore& score) -> Json {
      return {{"class_id", score.id},
              {"name", score.name},
              {"count", score.samples},
              {breakdown.class_metric, score.value}};
    });
    json["confusion"] = array_of(breakdown.confusion, [](const auto& cell) -> Json {
      return {{"true", cell.first.first}, {"predicted", cell.first.second}, {"count", cell.second}};
    });
  }
  print(json);
}

void print_json(const FilePrediction& prediction) {
  Json json = {{"input", prediction.input.string()}};
  if (prediction.samples.size() == 1) json.update(prediction_fields(prediction.samples[0]));
  if (prediction.samples.size() > 1) json["samples"] = array_of(prediction.samples, prediction_fields);
  if (!prediction.written.empty()) json["output"] = prediction.written.string();
  if (is_tensor_file(prediction.input) || prediction.samples.empty()) {
    json["output_shapes"] =
        array_of(prediction.outputs, [](const HostTensor& output) { return output.shape; });
  }
  print(json);
}

void print_json(const BenchmarkResult& result, std::span<const StepCost> profile) {
  Json json = {{"median_ms", 1e3 * result.median_seconds},
               {"p95_ms", 1e3 * result.p95_seconds},
               {"images_per_s", result.images_per_second()},
               {"startup_ms", 1e3 * result.startup_seconds},
               {"peak_bytes", result.peak_bytes},
               {"input_shape", result.batch},
               {"steps", result.steps}};
  if (result.shared_step) json.update(shared_step_fields(*result.shared_step));
  for (const StepCost& cost : profile) {
    json["profile"].emplace_back(step_fields(cost.step))["median_ms"] = 1e3 * cost.seconds;
  }
  print(json);
}

void print_json(const Inspection& inspection) {
  const auto layer_fields = [](const LayerSummary& layer) -> Json {
    return {{"name", layer.name},
            {"type", layer.type},
            {"shape", layer.output.shape},
            {"parameters", layer.parameters},
            {"multiply_adds", layer.multiply_adds}};
  };
  print({{"parameters", inspection.parameters},
         {"multiply_adds", inspection.multiply_adds},
         {"memory_bytes", inspection.memory_bytes},
         {"texture_bytes", inspection.texture_bytes},
         {"passes", inspection.drawn.passes},
         {"texel_fetches", inspection.drawn.texel_fetches},
         {"input_shape", inspection.batch[0]},
         {"layers", array_of(inspection.layers, layer_fields)},
         {"steps", array_of(inspection.steps, inspected_step_fields)}});
}

void print_json(const ConformanceReport& report, const std::function<std::string(const CaseResult&)>& repeat,
                bool times) {
  Json json = {{"passed", report.count(Verdict::passed)},
               {"failed", report.count(Verdict::failed)},
               {"declined", report.count(Verdict::declined)},
               {"worst_error", report.worst_error()},
               {"variants", report.variants()},
               {"failures", Json::array()},
               {"declines", Json::array()}};
  for (const CaseResult& result : report.cases) {
    if (result.verdict == Verdict::failed) {
      json["failures"].push_back(
          {{"name", result.name}, {"reason", result.reason}, {"repeat", repeat(result)}});
    } else if (result.verdict == Verdict::declined) {
      json["declines"].push_back({{"name", result.name}, {"reason", result.reason}});
    } else if (times) {
      json["times"].push_back(
          {{"name", result.name}, {"ms", 1e3 * result.seconds}, {"cpu_ms", 1e3 * result.baseline_seconds}});
    }
  }
  print(json);
}

void print_json(std::span<const ShippedConfig> configs) {
  print({{"configs", array_of(configs, [](const ShippedConfig& config) -> Json {
            return {{"name", config.name}, {"path", config.path.string()}, {"summary", config.summary}};
          })}});
}

void print_json(const Comparison& comparison) {
  Json json = verdict_fields(comparison, comparison.first_at_fault());
  json.update({{"reference", comparison.reference},
               {"input_shape", comparison.input},
               {"backends", array_of(comparison.backends, [&](const BackendFigures& backend) {
                  return backend_fields(comparison, backend);
                })}});
  print(json);
}

void print_json(std::span<const PluginReport> plugins) {
  print({{"plugins", array_of(plugins, [](const PluginReport& plugin) -> Json {
            return {{"name", plugin.name},       {"available", plugin.available},
                    {"reason", plugin.reason},   {"path", plugin.path.string()},
                    {"devices", plugin.devices}, {"adds", plugin.additions}};
          })}});
}

void print_json(std::span<const std::filesystem::path> written) {
  print({{"files", array_of(written, [](const std::filesystem::path& file) { return file.string(); })}});
}

std::string chrome_trace(const std::list<Profile>& profiles) {
  Json events = Json::array();
  for (const Profile& profile : profiles) {
    for (const Profile::Run& run : profile.runs) {
      for (const StepTime& time : run.times) {
        const StepSummary& step = profile.steps[time.step];
        const bool is_exposed = step.op.starts_with("collective");
        // "X" is an event with a duration, and "b" and "e" bound one that may overlap others. Times are in
        // microseconds.
        const double start = 1e6 * (run.start + time.start);
        events.push_back({{"name", step.layer + " " + step.op},
                          {"cat", is_exposed ? "exposed" : step.op},
                          {"ph", "X"},
                          {"ts", start},
                          {"dur", 1e6 * time.seconds},
                          {"pid", 0},
                          {"tid", 0},
                          {"args", step_fields(step)}});
        if (time.in_flight == 0) continue;
        const std::size_t id = events.size();
        for (const auto& [phase, at] : {std::pair("b", start), {"e", start + 1e6 * time.in_flight}}) {
          events.push_back({{"name", step.layer},
                            {"cat", "communication"},
                            {"ph", phase},
                            {"id", id},
                            {"ts", at},
                            {"pid", 0},
                            {"tid", 0}});
        }
      }
    }
  }
  return text_of({{"traceEvents", std::move(events)}});
}

}  // namespace lamina::cli
