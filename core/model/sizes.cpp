#include "model/sizes.hpp"

#include <algorithm>

namespace lamina {

bool mentions_sizes(const Setting& options) {
  return options.text.find("size(") != std::string::npos ||
         std::ranges::any_of(options.items, mentions_sizes);
}

void replace_sizes(Setting& options, const std::function<Formula(const Formula&)>& replace) {
  for (Setting& item : options.items) replace_sizes(item, replace);
  if (options.kind != Setting::Kind::scalar || !mentions_sizes(options)) return;
  try {
    Setting replaced = setting_of(Formula::parse(options.text).replacing(Formula::Kind::size, replace));
    options.text = std::move(replaced.text);
    options.quoted = replaced.quoted;
  } catch (const Error& error) {
    options.origin.fail(error.what());
  }
}

Setting setting_of(const Formula& formula) {
  const std::optional<double> number = formula.number();
  // Adding zero turns -0 into 0, which reads as a whole number.
  return number ? Setting::number(*number + 0.0) : Setting::string(formula.text());
}

}  // namespace lamina
