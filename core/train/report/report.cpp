#include "train/report/report.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "data/loader.hpp"
#include "formats/yaml.hpp"
#include "train/report/chart.hpp"
#include "train/report/markup.hpp"

namespace lamina {
namespace {

constexpr std::size_t most_classes_listed = 40;
constexpr std::size_t most_classes_crossed = 25;
constexpr Index thumbnail_side = 192;

std::string summary(const Report& report) {
  const RunState& state = *report.state;
  std::string cards;
  for (const Metric& metric : report.validation->metrics) {
    cards += fmt::format("<div>{}<b>{}</b></div>", escaped(metric.name), metric.text());
  }
  cards += fmt::format("<div>best epoch<b>{}</b></div>", state.best_epoch);
  return fmt::format("<h1>{}</h1>\n<p>Task {}; {} training samples; step {} of {}; on {}.</p>\n",
                     escaped(report.title), report.recipe->task_name, report.data->train.size(), state.step,
                     report.steps, escaped(fmt::to_string(fmt::join(state.devices, " and ")))) +
         section(fmt::format("After epoch {}", report.epochs.back().epoch),
                 fmt::format("On {} validation samples.", report.validation->samples),
                 fmt::format(R"(<div class="cards">{}</div>)", cards));
}

std::string curves(const Report& report) {
  const auto steps = static_cast<double>(report.steps);
  Series loss{"training"};
  Series rate;
  for (std::size_t i = 0; i < report.state->trace.size(); ++i) {
    const TracePoint& point = report.state->trace[i];
    loss.points.push_back({point.step, point.loss});
    rate.points.push_back({point.step, report.learning_rates[i]});
  }
  std::string charts;
  for (std::size_t i = 0; i < report.validation->metrics.size(); ++i) {
    const Metric& metric = report.validation->metrics[i];
    Chart chart{metric.name, {{"validation", {}, true}}, steps, metric.is_share, metric.name == loss_name};
    for (const MetricsRow& row : report.epochs)
      chart.series[0].points.push_back({static_cast<double>(row.step), row.validation[i].value});
    if (metric.name == loss_name) chart.series.insert(chart.series.begin(), loss);
    charts += chart_html(chart);
  }
  charts += chart_html({"learning rate", {rate}, steps});
  return section("Curves", "Point at a dot for its value.",
                 fmt::format(R"(<div class="charts">{}</div>)", charts));
}

std::string ranks(const Report& report) {
  if (!report.shared_step) return {};
  const SharedStep& step = *report.shared_step;
  const auto card = [](std::string_view name, double seconds) {
    return fmt::format("<div>{}<b>{:.1f} ms</b></div>", name, 1e3 * seconds);
  };
  return section(fmt::format("{} ranks, {}", step.ranks, strategy_name(report.recipe->distributed.strategy)),
                 "A step of the last epoch, on the mean rank. Communication is the time for which a message "
                 "was under way; "
                 "what compute did not hide of it is exposed. Both include waiting for slower ranks.",
                 fmt::format(R"(<div class="cards">{}{}{}{}<div>sent<b>{:.2f} MB</b></div></div>)",
                             card("step", step.seconds), card("compute", step.compute_seconds()),
                             card("communication", step.traffic.seconds),
                             card("exposed", step.traffic.exposed_seconds), 1e-6 * step.traffic.bytes));
}

std::string class_table(const Breakdown& breakdown) {
  if (breakdown.classes.empty()) return {};
  std::vector<ClassScore> classes = breakdown.classes;
  std::ranges::stable_sort(classes, {}, &ClassScore::value);
  classes.resize(std::min(classes.size(), most_classes_listed));
  std::string rows;
  for (const ClassScore& score : classes) {
    rows += fmt::format(
        R"(<tr><th>{}</th><td>{}</td><td>{:.1f}%</td><td><meter value="{:.4f}"></meter></td></tr>)",
        escaped(score.name), score.samples, 100 * score.value, score.value);
  }
  const bool all = classes.size() == breakdown.classes.size();
  return section(
      "Classes",
      all ? "The weakest first."
          : fmt::format("The weakest {} of {}.", classes.size(), breakdown.classes.size()),
      fmt::format(
          R"(<div class="wide"><table><thead><tr><th>class</th><th>count</th><th>{}</th></tr></thead>{}</table></div>)",
          breakdown.class_metric, rows));
}

/// All that occur if they are few, and else those in the most frequent mix-ups.
std::set<Index> classes_to_cross(const Confusion& confusion) {
  std::vector<std::pair<std::pair<Index, Index>, Index>> cells(confusion.begin(), confusion.end());
  std::ranges::stable_sort(cells, std::greater{}, [](const auto& cell) {
    return cell.first.first == cell.first.second ? 0 : cell.second;
  });
  std::set<Index> chosen;
  for (const auto& [cell, count] : cells) {
    std::set<Index> grown = chosen;
    grown.insert({cell.first, cell.second});
    if (grown.size() <= most_classes_crossed) chosen = std::move(grown);
  }
  return chosen;
}

std::string confusion_matrix(const Confusion& confusion, const Reading& reading) {
  if (confusion.empty()) return {};
  const std::set<Index> classes = classes_to_cross(confusion);
  std::map<Index, double> totals;
  for (const auto& [cell, count] : confusion) totals[cell.first] += static_cast<double>(count);

  std::string head;
  std::string rows;
  for (const Index wanted : classes) {
    const std::string name = escaped(reading.class_name(wanted));
    head += fmt::format("<th><div>{}</div></th>", name);
    rows += fmt::format("<tr><th>{}</th>", name);
    for (const Index given : classes) {
      const auto found = confusion.find({wanted, given});
      // The root lets rare mistakes show beside a full diagonal.
      rows += found == confusion.end()
                  ? "<td></td>"
                  : fmt::format(R"html(<td style="background: rgba({}, {:.2f})">{}</td>)html",
                                wanted == given ? "47, 125, 225" : "221, 107, 32",
                                0.7 * std::sqrt(static_cast<double>(found->second) / totals[wanted]),
                                found->second);
    }
    rows += "</tr>\n";
  }
  const bool all = std::ranges::all_of(confusion, [&](const auto& entry) {
    return classes.contains(entry.first.first) && classes.contains(entry.first.second);
  });
  return section(
      "Confusion matrix",
      fmt::format("A row is the true class, and a column the model's answer.{}",
                  all ? "" : " Only the classes that are mixed up most are shown."),
      fmt::format(
          R"(<div class="wide"><table class="confusion"><thead><tr><th></th>{}</tr></thead>{}</table></div>)",
          head, rows));
}

/// Each sample as the model saw it.
std::string gallery(const Report& report) {
  const std::vector<Mistake>& mistakes = report.validation->breakdown.mistakes;
  if (mistakes.empty()) return {};
  Dataset worst = report.data->validation;
  worst.indices.clear();
  for (const Mistake& mistake : mistakes)
    worst.indices.push_back(report.data->validation.indices.at(mistake.sample));

  std::string figures;
  Loader loader(worst, report.recipe->data, {});
  Batch batch;
  for (std::size_t i = 0; loader.next(batch); ++i) {
    figures += "<figure>";
    if (auto picture = report.recipe->data.preprocessing.picture(batch.inputs[0], 0)) {
      const bool small = std::max(picture->width, picture->height) < thumbnail_side / 2;
      figures += fmt::format(R"(<img class="{}" title="sample {}" alt="" src="{}">)", small ? "small" : "",
                             worst.indices[i], picture_url(*std::move(picture), thumbnail_side));
    }
    figures += fmt::format("<figcaption>{}<span>{}</span></figcaption></figure>\n",
                           escaped(mistakes[i].wanted), escaped(mistakes[i].given));
  }
  return section("Worst mistakes", "Under each is the truth, and in colour the model's answer.",
                 fmt::format(R"(<div class="mistakes">{}</div>)", figures));
}

}  // namespace

std::string report_html(const Report& report) {
  const Breakdown& breakdown = report.validation->breakdown;
  return page_html(
      report.title,
      fmt::format("{}{}{}{}{}{}<details><summary>Config</summary><pre>{}</pre></details>", summary(report),
                  curves(report), ranks(report), class_table(breakdown),
                  confusion_matrix(breakdown.confusion, {.classes = report.data->validation.classes}),
                  gallery(report), escaped(yaml_text(report.recipe->config))));
}

}  // namespace lamina
