#pragma once

#include "formats/onnx/assembly.hpp"

// What operators are made of. Each works the result out at once if all that it reads is known, and adds a
// layer otherwise. Axes count from 0. Operands that do not fit throw an `Error`.

namespace lamina::onnx {

/// A formula on the elements of the operands, which broadcast. The type defaults to that of the first.
Operand computed(Assembly& model, std::string_view formula, const Operands& operands,
                 std::optional<Type> type = {});

/// One extent may be -1.
Operand reshaped(Assembly& model, const Operand& x, Formulas shape);
Operand transposed(Assembly& model, const Operand& x, const Shape& order);
/// As Python slices a list.
Operand sliced(Assembly& model, const Operand& x, Index axis, const Formula& start, const Formula& stop,
               Index step = 1);
Operand joined(Assembly& model, Operands parts, Index axis);
Operand expanded(Assembly& model, const Operand& x, Formulas shape);
Operand gathered(Assembly& model, const Operand& x, const Operand& indices, Index axis);
/// `op` is one of the reduce layer's.
Operand reduced(Assembly& model, const Operand& x, const std::string& op, Shape axes, bool keep);
Operand multiplied(Assembly& model, const Operand& a, const Operand& b);

/// From `first` up to, but not including, `end`.
[[nodiscard]] Shape counting(Index first, Index end);
[[nodiscard]] Formula product_of(std::span<const Formula> factors);

}  // namespace lamina::onnx
