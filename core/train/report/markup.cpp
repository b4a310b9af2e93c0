#include "train/report/markup.hpp"

#include <algorithm>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/core.h>

#include "data/png.hpp"
#include "report_style.hpp"

namespace lamina {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

std::string section(std::string_view heading, std::string_view note, std::string_view body) {
  return fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}\n", heading, note, body);
}

std::string page_html(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{} - Lamina</title>
<style>
{}</style>
{}
</html>
)",
                     escaped(title), report_style, body);
}

std::string picture_url(Image picture, Index side) {
  if (const Index longest = std::max(picture.width, picture.height); longest > side) {
    const Index width = ceil_div(picture.width * side, longest);
    const Index height = ceil_div(picture.height * side, longest);
    picture = resized(std::move(picture), width, height);
  }
  const auto png = encode_png(picture);
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<decltype(png.begin()), 6, 8>>;
  std::string url = "data:image/png;base64,";
  std::copy(Base64(png.begin()), Base64(png.end()), std::back_inserter(url));
  return url.append((3 - png.size() % 3) % 3, '=');
}

}  // namespace lamina
