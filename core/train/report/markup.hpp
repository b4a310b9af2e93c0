#pragma once

#include "data/image.hpp"

namespace lamina {

/// Text as HTML, safe between tags and in a quoted attribute.
[[nodiscard]] std::string escaped(std::string_view text);

/// A `data:` URL of the picture, shrunk to fit a square if it is larger.
[[nodiscard]] std::string picture_url(Image picture, Index side);

}  // namespace lamina
