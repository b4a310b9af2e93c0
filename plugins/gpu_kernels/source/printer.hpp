#pragma once

#include "source/source.hpp"

namespace lamina::gpu {

/// Statements, and the expressions that are their results.
struct Printed {
  std::string statements;
  std::vector<std::string> results;
};

/// The expression for an instruction that reads an input or a position.
using PrintLeaf = std::function<std::string(const Instruction&)>;

/// Prints a map's program, on vectors. Its constants are sizes, so maps that differ only in those can share a
/// program.
[[nodiscard]] Printed print_program(Source& source, const Node& map, const PrintLeaf& print_leaf);
/// The same, where `print_leaf` prints the constants too.
[[nodiscard]] Printed print_program(const Node& map, const PrintLeaf& print_leaf);

}  // namespace lamina::gpu
