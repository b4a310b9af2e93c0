#include "source/dialects.hpp"

#include <fmt/format.h>

#include "text/text.hpp"

namespace lamina::gpu {
namespace {

/// In C, whatever a function needs travels in its parameters.
class Context {
 public:
  void add(std::string_view type, const std::string& name) {
    parameters_.push_back(fmt::format("{} {}", type, name));
    names_.push_back(name);
  }

  [[nodiscard]] std::string macros() const {
    return fmt::format("#define CONTEXT {}\n#define context {}\n", fmt::join(parameters_, ", "),
                       fmt::join(names_, ", "));
  }

 private:
  std::vector<std::string> parameters_;
  std::vector<std::string> names_;
};

Frame opencl_frame(const Interface& interface) {
  Context context;
  std::vector<std::string> parameters;
  std::string start;
  for (const auto& [name, unit] : interface.tensors) {
    if (unit == Unit::texel_in || unit == Unit::texel_out) {
      const char* type = unit == Unit::texel_in ? "read_only image2d_t" : "write_only image2d_t";
      context.add(type, name);
      parameters.push_back(fmt::format("{} {}", type, name));
    } else {
      context.add("global uint*", name);
      parameters.push_back(fmt::format("global uint* {0}, ulong {0}_offset", name));
      start += fmt::format("  {0} += {0}_offset / 4;\n", name);
    }
  }
  for (const std::string& name : interface.sizes) {
    context.add("int", name);
    parameters.push_back(fmt::format("int {}", name));
  }
  for (const auto& [type, name, length] : interface.shared) {
    context.add(fmt::format("local {}*", type), name);
    start += fmt::format("  local {} {}[{}] __attribute__((aligned(64)));\n", type, name, length);
  }
  return {.prelude = text::opencl,
          .declarations = context.macros(),
          .entry = fmt::format("kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void run({}) {{\n{}"
                               "  work(context, (int)get_group_id(0), (int)get_local_id(0));\n}}\n",
                               fmt::join(parameters, ", "), start)};
}

Frame cuda_frame(const Interface& interface) {
  Context context;
  for (const auto& tensor : interface.tensors) context.add("uint*", tensor.first);
  for (const std::string& name : interface.sizes) context.add("int", name);
  std::string declarations = context.macros();
  for (const auto& [type, name, length] : interface.shared) {
    declarations += fmt::format("alignas(32) __shared__ {} {}[{}];\n", type, name, length);
  }
  return {.prelude = text::cuda,
          .declarations = declarations,
          .entry =
              "extern \"C\" __global__ void BOUNDS run(CONTEXT) {\n"
              "  await_earlier_launch();\n"
              "  work(context, (int)blockIdx.x, (int)threadIdx.x);\n}\n"};
}

Frame glsl_frame(const Interface& interface) {
  std::string declarations =
      "#define CONTEXT int nothing\n#define context 0\n"
      "layout(local_size_x = GROUP) in;\nlayout(location = 0) uniform int first_group;\n";
  for (int binding = 0; const auto& [name, unit] : interface.tensors) {
    constexpr std::array types = {"uint", "uvec2", "uvec4"};
    declarations += fmt::format("layout(std430, binding = {0}) buffer Block{0} {{ {1} {2}[]; }};\n",
                                binding++, types.at(static_cast<std::size_t>(unit)), name);
  }
  if (!interface.sizes.empty()) {
    declarations += fmt::format("layout(location = 1) uniform int sizes[{}];\n", interface.sizes.size());
  }
  for (int index = 0; const std::string& name : interface.sizes) {
    declarations += fmt::format("#define {} sizes[{}]\n", name, index++);
  }
  for (const auto& [type, name, length] : interface.shared) {
    declarations += fmt::format("shared {} {}[{}];\n", type, name, length);
  }
  return {.first_line = "#version 310 es\n",
          .prelude = text::glsl,
          .declarations = declarations,
          .entry =
              "void main() { work(0, first_group + int(gl_WorkGroupID.x), int(gl_LocalInvocationID.x)); }\n"};
}

}  // namespace

Frame frame_for(Dialect dialect, const Interface& interface) {
  if (dialect == Dialect::glsl) return glsl_frame(interface);
  return dialect == Dialect::cuda ? cuda_frame(interface) : opencl_frame(interface);
}

}  // namespace lamina::gpu
