#include "cli/comparison_page.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/comparison_text.hpp"
#include "train/report/chart.hpp"
#include "train/report/markup.hpp"

namespace lamina::cli {
namespace {

/// The style sheet has this many.
constexpr std::size_t colours = 6;

std::string colour_of(std::size_t backend) { return fmt::format("colour{}", backend % colours); }

/// The rows for which `is_faulty` holds stand out.
std::string table_html(const Table& table, const std::function<bool(std::size_t row)>& is_faulty) {
  const auto row_html = [&](const std::vector<std::string>& row, const char* tag) {
    std::string cells;
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells += fmt::format("<{0}{1}>{2}</{0}>", tag,
                           table.align(i) == Table::Align::left ? R"( class="left")" : "", escaped(row[i]));
    }
    return cells;
  };
  std::string rows;
  for (std::size_t i = 1; i < table.rows().size(); ++i)
    rows += fmt::format("<tr{}>{}</tr>\n", is_faulty(i - 1) ? R"( class="fault")" : "",
                        row_html(table.rows()[i], "td"));
  return fmt::format(R"(<div class="wide"><table class="ruled"><thead><tr>{}</tr></thead>{}</table></div>)",
                     row_html(table.rows()[0], "th"), rows);
}

std::string verdicts(const Comparison& comparison) {
  std::string bad;
  std::string good;
  for (const BackendFigures& backend : comparison.backends) {
    std::string items;
    for (const std::string& remark : remarks(backend)) items += fmt::format("<li>{}</li>", escaped(remark));
    (backend.mismatch ? bad : good) +=
        fmt::format(R"(<div class="verdict{}"><b>{}</b><ul>{}</ul></div>)", backend.mismatch ? " bad" : "",
                    escaped(verdict_text(comparison, backend)), items);
  }
  return bad + good;
}

/// A bar for each backend, all to one scale.
std::string bars(const Comparison& comparison, const char* title, double Costs::* cost) {
  double longest = 1e-9;
  for (const BackendFigures& backend : comparison.backends) longest = std::max(longest, backend.costs.*cost);
  std::string rows;
  for (std::size_t i = 0; const BackendFigures& backend : comparison.backends) {
    const double ms = 1e3 * (backend.costs.*cost);
    rows += fmt::format(
        R"(<span>{}</span><div><i class="{}" style="width: {:.1f}%"></i></div><span>{:.{}f} ms</span>)",
        escaped(backend.name), colour_of(i++), ms / (10 * longest), ms, ms < 10 ? 3 : 0);
  }
  return fmt::format(R"(<figure><figcaption><b>{}</b></figcaption><div class="bars">{}</div></figure>)",
                     title, rows);
}

std::string summary(const Comparison& comparison) {
  const auto is_faulty = [&](std::size_t row) { return comparison.backends[row].mismatch.has_value(); };
  return section(
      "Summary",
      "For the fused plan, which is the one that really runs. Start-up is opening the device, compiling "
      "and the first run.",
      fmt::format(R"({}<div class="charts costs">{}{}{}</div>)",
                  table_html(summary_table(comparison), is_faulty),
                  bars(comparison, "compute", &Costs::compute_seconds),
                  bars(comparison, "transfer", &Costs::transfer_seconds),
                  bars(comparison, "start-up", &Costs::startup_seconds)));
}

using Figure = std::function<std::optional<double>(const BackendFigures&, std::size_t stage)>;

std::string layer_chart(const Comparison& comparison, const char* title, const Figure& figure) {
  Chart chart{.title = title,
              .steps = static_cast<double>(std::max<std::size_t>(comparison.stages.size() - 1, 1)),
              .may_be_logarithmic = true,
              .across = "layer, in the order of running"};
  for (const Stage& stage : comparison.stages) chart.labels.push_back(stage_title(stage));
  for (const BackendFigures& backend : comparison.backends) {
    Series series{.name = backend.name, .marked = true, .colour = colour_of(chart.series.size())};
    for (std::size_t i = 0; i < comparison.stages.size(); ++i) {
      // A logarithmic axis has no place for zero.
      if (const double value = figure(backend, i).value_or(0); value > 0)
        series.points.push_back({static_cast<double>(i), value});
    }
    if (backend.mismatch) series.flagged = static_cast<double>(backend.mismatch->stage);
    chart.series.push_back(std::move(series));
  }
  return chart_html(chart);
}

std::string charts(const Comparison& comparison) {
  const auto of = [](PlanFigures BackendFigures::* plan, std::optional<double> StageFigures::* error) {
    return [=](const BackendFigures& backend, std::size_t stage) {
      return (backend.*plan).stages[stage].*error;
    };
  };
  const auto ms = [](const BackendFigures& backend, std::size_t stage) {
    return 1e3 * backend.fused.stages[stage].seconds;
  };
  std::string all =
      layer_chart(comparison, "accumulated error, fused", of(&BackendFigures::fused, &StageFigures::error));
  all += layer_chart(comparison, "milliseconds, fused", ms);
  all += layer_chart(comparison, "own error, fused", of(&BackendFigures::fused, &StageFigures::own_error));
  all +=
      layer_chart(comparison, "own error, unfused", of(&BackendFigures::unfused, &StageFigures::own_error));
  return section(
      "Layer by layer",
      "Point at a dot for its layer and value. A dashed line is the first layer at fault, and a cross is "
      "a result that is not finite. Zeros are left out.",
      fmt::format(R"(<div class="charts large">{}</div>)", all));
}

std::string details(const Comparison& comparison) {
  std::string all;
  for (const BackendFigures& backend : comparison.backends) {
    const auto is_faulty = [&](std::size_t row) {
      return backend.unfused.stages[row].fault || backend.fused.stages[row].fault;
    };
    const bool is_open = backend.mismatch || comparison.backends.size() == 1;
    all += fmt::format(R"(<details class="backend"{}><summary>{}</summary><p>{}</p>{}</details>)",
                       is_open ? " open" : "", escaped(backend.name),
                       escaped(fmt::to_string(fmt::join(backend.devices, "; "))),
                       table_html(layer_table(comparison, backend), is_faulty));
  }
  return section("Every layer", escaped(layer_table_key), all);
}

}  // namespace

std::string comparison_page(const Comparison& comparison, const std::filesystem::path& model,
                            std::span<const std::string> inputs) {
  const std::string title = fmt::format("Backends on {}", model.filename().string());
  const std::string input =
      inputs.empty() ? "random data" : std::filesystem::path(inputs[0]).filename().string();
  return page_html(
      title, fmt::format("<h1>{}</h1>\n<p>{} on {}, {}, measured against {}.</p>\n{}{}{}{}", escaped(title),
                         comparison.trains ? "Loss and gradients" : "Inference", escaped(input),
                         shape_text(comparison.input), escaped(comparison.reference), verdicts(comparison),
                         summary(comparison), charts(comparison), details(comparison)));
}

}  // namespace lamina::cli
