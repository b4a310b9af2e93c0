#pragma once

#include <memory>

#include "data/image.hpp"

namespace lamina {

/// Sets text in the system's sans-serif font, and each character that it lacks in the next font that has it.
/// No font is looked for until the first use. Several threads may use it at once.
class Lettering {
 public:
  Lettering();
  Lettering(const Lettering&) = delete;
  Lettering& operator=(const Lettering&) = delete;
  ~Lettering();

  /// One line of UTF-8, `height` pixels high and at most `widest` wide, as a grey image of its ink.
  [[nodiscard]] Image render(std::string_view text, int height, int widest) const;

 private:
  class Fonts;
  std::unique_ptr<Fonts> fonts_;
};

}  // namespace lamina
