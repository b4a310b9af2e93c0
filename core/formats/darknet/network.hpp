#pragma once

#include "formats/darknet/sections.hpp"
#include "formats/model_file.hpp"

namespace lamina::darknet {

/// The order in which a tensor's first axis and its others lie in a weight file.
enum class Order : std::uint8_t { outputs_first, outputs_last, by_header };

struct StoredTensor {
  std::string name;
  Shape shape;
  std::string owner;  ///< Its layer, for messages.
  Order order = Order::outputs_first;
};

struct Translation {
  ModelFile model;                    ///< Without tensors or class names.
  std::vector<StoredTensor> tensors;  ///< In the weight file's order.
  Index classes = 0;
};

/// Says in Lamina's layers what the sections compute. The names of section 7's layers start with "7.".
[[nodiscard]] Translation translate(std::span<const Section> sections);

}  // namespace lamina::darknet
