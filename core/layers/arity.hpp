#pragma once

#include <lamina/layer.hpp>

namespace lamina {

/// How many inputs a layer reads.
struct Arity {
  std::size_t least = 1;
  std::size_t most = 1;
  std::string_view words = "one input";
};

inline constexpr Arity no_input{0, 0, "no input (from: [])"};
inline constexpr Arity two_inputs{2, 2, "two inputs"};
inline constexpr Arity several_inputs{2, std::numeric_limits<std::size_t>::max(), "two or more inputs"};

/// A layer whose number of inputs `merges` cannot express.
class CountedLayer : public Layer {
 public:
  explicit CountedLayer(const Arity& arity) : arity_(arity) {}

  [[nodiscard]] static Arity arity_of(const Layer& layer) {
    if (const auto* counted = dynamic_cast<const CountedLayer*>(&layer)) return counted->arity_;
    return layer.merges() ? several_inputs : Arity{};
  }

 private:
  Arity arity_;
};

}  // namespace lamina
