#include "fragment/objections.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "fragment/passes.hpp"

namespace lamina::gles {
namespace {

constexpr std::size_t most_instructions = 128;

/// Whether the axes that a geometry takes for rows are all broadcast, or none is.
bool has_whole_rows(const Value& value, const Shape& domain) {
  const Index rows = Geometry::of(value.shape, domain.size()).cell.y;
  return rows == 1 || rows == Geometry::of(domain).cell.y;
}

std::string map_objection(const Node& node, const DrawLimits& limits) {
  const Map& map = *node.as<Map>();
  for (const Instruction& instruction : map.program.instructions) {
    if (gives_word(instruction, node.inputs)) return "fragment shaders have no integers for random numbers";
    if (instruction.opcode == Opcode::coordinate && map.domain.size() > 4)
      return "fragment shaders know the coordinates of four axes at most";
  }
  const auto is_whole = [&](const Value& value) { return has_whole_rows(value, map.domain); };
  if (!std::ranges::all_of(node.inputs, is_whole) || !std::ranges::all_of(node.outputs, is_whole))
    return "a texture's rows hold several axes, which are not broadcast or reduced together";
  if (std::ssize(node.inputs) > most_operands(limits) || map.program.instructions.size() > most_instructions)
    return "the formula is too large for one pass";
  return size_objection(Geometry::of(map.domain), Format::wide, limits.texture_side);
}

std::string matmul_objection(const Node& node, const DrawLimits& limits) {
  const Value& b = node.inputs[1];
  if (node.as<Matmul>()->transpose_a || b.size() != element_count(std::span(b.shape).last(2)))
    return "fragment shaders only multiply rows by one matrix of weights";
  const Value& result = node.outputs[0];
  return size_objection({.samples = result.size() / result.shape.back()}, Format::wide, limits.texture_side);
}

std::string window_objection(const Node& node, const DrawLimits& limits) {
  if (node.inputs[0].rank() > 4) return "textures have two spatial axes at most";
  // What is resampled may be a large picture, which takes a byte a channel.
  const Format source = node.as<Resample>() != nullptr ? Format::byte : Format::wide;
  const std::string objection =
      size_objection(Geometry::of(node.inputs[0].shape), source, limits.texture_side);
  return objection.empty()
             ? size_objection(Geometry::of(node.outputs[0].shape), Format::wide, limits.texture_side)
             : objection;
}

std::string group_objection(const Node& node, const DrawLimits& limits) {
  const std::span<const Node> parts = parts_of(node);
  const Map* map = parts.back().as<Map>();
  if (parts.size() != 2 || map == nullptr || map->reduces() || node.outputs.size() != 1 ||
      node.outputs != parts[1].outputs) {
    return "a pass has one result, and takes only the map after it";
  }
  const std::string objection = objection_to(parts[0], limits);
  return objection.empty() ? objection_to(parts[1], limits) : objection;
}

}  // namespace

std::string objection_to(const Node& node, const DrawLimits& limits) {
  if (node.as<Fused>() != nullptr) return group_objection(node, limits);
  if (std::ranges::count(node.outputs, DType::f32, &Value::dtype) != std::ssize(node.outputs))
    return "fragment shaders give only real numbers, as f32";
  if (std::ranges::count(node.inputs, 0, &Value::size) + std::ranges::count(node.outputs, 0, &Value::size) >
      0)
    return "a texture cannot be empty";
  if (node.as<Map>() != nullptr) return map_objection(node, limits);
  if (node.as<Matmul>() != nullptr) return matmul_objection(node, limits);
  if (node.as<Conv>() != nullptr || node.as<Pool>() != nullptr || node.as<Resample>() != nullptr)
    return window_objection(node, limits);
  if (const auto* copy = node.as<Copy>())
    return std::isfinite(copy->fill) && !node.inputs.empty() ? ""
                                                             : "fragment shaders only copy finite numbers";
  return fmt::format("fragment shaders do not run {}", op_name(node));
}

}  // namespace lamina::gles
