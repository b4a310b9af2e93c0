#pragma once

#include <lamina/kernel.hpp>

// What each op means, as plain loops. All arithmetic is in double precision, and a result is rounded once,
// as it is stored. Clarity comes before speed: unlike other kernels, these allocate as they run.

namespace lamina::reference {

void conv(const Node& node, const Arguments& arguments);
void conv_input_grad(const Node& node, const Arguments& arguments);
void conv_weight_grad(const Node& node, const Arguments& arguments);
void matmul(const Node& node, const Arguments& arguments);
void pool(const Node& node, const Arguments& arguments);
void pool_grad(const Node& node, const Arguments& arguments);
void resample(const Node& node, const Arguments& arguments);
void resample_grad(const Node& node, const Arguments& arguments);
/// Runs a "reduce" too.
void map(const Node& node, const Arguments& arguments);
/// Its operands may have any layout. Every other op takes plain ones.
void copy(const Node& node, const Arguments& arguments);
void gather(const Node& node, const Arguments& arguments);
void gather_grad(const Node& node, const Arguments& arguments);

}  // namespace lamina::reference
