#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lamina {

struct Series {
  struct Point {
    double step = 0;
    double value = 0;
  };

  std::string name;
  std::vector<Point> points;
  bool marked = false;            ///< Each point gets a dot, which tells its value when pointed at.
  std::string colour;             ///< A class of the style sheet. By default, `marked` picks one of two.
  std::optional<double> flagged;  ///< A step at which a line is drawn across the chart.
};

struct Chart {
  std::string title;
  std::vector<Series> series;
  double steps = 1;  ///< Where the horizontal axis ends.
  bool shares = false;
  bool may_be_logarithmic = false;
  std::string across = "step";  ///< What the horizontal axis counts.
  std::vector<std::string>
      labels;  ///< A name for each step, if they have names. Infinities then get a cross.
};

/// A figure with the chart in SVG.
[[nodiscard]] std::string chart_html(const Chart& chart);

}  // namespace lamina
