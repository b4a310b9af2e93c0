#include "train/report/chart.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "train/report/markup.hpp"

namespace lamina {
namespace {

constexpr double left = 58;
constexpr double right = 388;
constexpr double top = 10;
constexpr double bottom = 200;

/// A range, and where it lies in the drawing.
struct Axis {
  double low;
  double high;
  double start;
  double end;
  /// Values that span orders of magnitude, as a falling loss does, would otherwise lie flat on the floor.
  bool logarithmic = false;

  [[nodiscard]] double place(double value) const {
    const double share =
        logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
    return start + share * (end - start);
  }

  /// A handful of round numbers within it.
  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> all;
    const double first = std::ceil(logarithmic ? std::log10(low) : low / spacing() - 1e-9);
    const double stride = logarithmic ? std::ceil(std::log10(high / low) / 6) : 1;
    for (int i = 0;; ++i) {
      const double count = first + i * stride;
      const double tick = logarithmic ? std::pow(10, count) : count * spacing();
      if (tick > high + 1e-9 * (high - low)) return all;
      all.push_back(tick);
    }
  }

  [[nodiscard]] double spacing() const {
    const double rough = (high - low) / 6;
    const double unit = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {1, 2, 5}) {
      if (factor * unit >= rough) return factor * unit;
    }
    return 10 * unit;
  }
};

Axis value_axis(const Chart& chart) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Series& series : chart.series) {
    for (const auto& [step, value] : series.points) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  if (low > high) low = high = 0;
  if (chart.may_be_logarithmic && low > 0 && high > 50 * low)
    return {low / 1.2, high * 1.2, bottom, top, true};
  const bool is_flat = high - low <= 1e-4 * std::abs(high);
  const double room_if_flat = high == 0 ? 1 : std::abs(high) / 10;
  const double margin = is_flat ? room_if_flat : (high - low) / 20;
  const double ceiling = chart.shares ? 1 : HUGE_VAL;
  return {low < 0 ? low - margin : std::max(0.0, low - margin), std::min(ceiling, high + margin), bottom,
          top};
}

std::string value_text(double value, const Chart& chart) {
  return chart.shares ? fmt::format("{:.4g}%", 100 * value) : fmt::format("{:.5g}", value + 0.0);
}

std::string grid_svg(const Axis& across, const Axis& up, const Chart& chart) {
  std::string svg;
  for (const double tick : up.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {2:.1f}H{1}"/><text class="y" x="{3}" y="{2:.1f}">{4}</text>)", left,
        right, up.place(tick), left - 6, value_text(tick, chart));
  }
  for (const double tick : across.ticks()) {
    if (tick != std::floor(tick)) continue;
    svg +=
        fmt::format(R"(<text x="{:.1f}" y="{}">{:.0f}</text>)", across.place(tick), bottom + 16, tick + 0.0);
  }
  return svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)", (left + right) / 2, bottom + 34,
                            escaped(chart.across));
}

std::string series_svg(const Series& series, const Axis& across, const Axis& up, const Chart& chart) {
  std::string line;
  std::string dots;
  for (const auto& [step, value] : series.points) {
    const std::string name = chart.labels.empty() ? fmt::format("step {:.0f}", step)
                                                  : escaped(chart.labels.at(static_cast<std::size_t>(step)));
    if (std::isinf(value) && !chart.labels.empty()) {
      dots += fmt::format(
          R"(<path class="mark" d="M{:.1f} {}l6 6m0 -6l-6 6"><title>{}: not finite</title></path>)",
          across.place(step) - 3, top - 8, name);
      line += R"("/><polyline points=")";
    }
    if (!std::isfinite(value)) continue;
    line += fmt::format("{:.1f},{:.1f} ", across.place(step), up.place(value));
    if (!series.marked && series.points.size() > 1) continue;
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}: {}</title></circle>)",
                        across.place(step), up.place(value), series.points.size() > 40 ? 1.5 : 3, name,
                        value_text(value, chart));
  }
  if (series.flagged) {
    dots += fmt::format(R"(<path class="mark flag" d="M{:.1f} {}V{}"/>)", across.place(*series.flagged), top,
                        bottom);
  }
  return fmt::format(R"(<polyline points="{}"/>{})", line, dots);
}

}  // namespace

std::string chart_html(const Chart& chart) {
  const Axis across{0, chart.steps, left, right};
  const Axis up = value_axis(chart);
  std::string legend;
  std::string svg = grid_svg(across, up, chart);
  for (const Series& series : chart.series) {
    const char* usual = series.marked ? "validation" : "training";
    const std::string colour = series.colour.empty() ? usual : series.colour;
    legend += fmt::format(R"( <span class="{}">{}</span>)", colour, escaped(series.name));
    svg += fmt::format(R"(<g class="{}">{}</g>)", colour, series_svg(series, across, up, chart));
  }
  return fmt::format(
      R"(<figure class="chart"><figcaption><b>{0}</b>{1}</figcaption><svg viewBox="0 0 410 238" role="img" aria-label="{0}">{2}</svg></figure>)"
      "\n",
      escaped(chart.title), legend, svg);
}

}  // namespace lamina
