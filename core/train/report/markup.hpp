#pragma once

#include "data/image.hpp"

namespace lamina {

/// Text as HTML, safe between tags and in a quoted attribute.
[[nodiscard]] std::string escaped(std::string_view text);

/// A heading, a line of explanation and a body, all HTML already.
[[nodiscard]] std::string section(std::string_view heading, std::string_view note, std::string_view body);

/// A whole page, with the style sheet, that may load no other file and run no script.
[[nodiscard]] std::string page_html(std::string_view title, std::string_view body);

/// A `data:` URL of the picture, shrunk to fit a square if it is larger.
[[nodiscard]] std::string picture_url(Image picture, Index side);

}  // namespace lamina
