#pragma once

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
  bool marked = false;  ///< Each point gets a dot, which tells its value when pointed at.
};

struct Chart {
  std::string title;
  std::vector<Series> series;
  double steps = 1;  ///< Where the horizontal axis ends.
  bool shares = false;
  bool may_be_logarithmic = false;
};

/// A figure with the chart in SVG.
[[nodiscard]] std::string chart_html(const Chart& chart);

}  // namespace lamina
