#pragma once

#include <string>

#include "object.hpp"

// Calls that both kinds of device make. The context must be current.

namespace lamina::gles {

/// Empty if the driver has none.
[[nodiscard]] inline std::string text_of(GLenum name) {
  const auto* text = reinterpret_cast<const char*>(glGetString(name));
  return text != nullptr ? text : "";
}

[[nodiscard]] inline std::string log_of(const Object& object, PFNGLGETSHADERINFOLOGPROC read) {
  std::string log(8192, '\0');
  GLsizei length = 0;
  read(object.name(), static_cast<GLsizei>(log.size()), &length, log.data());
  return log.substr(0, length);
}

/// Compiles a shader that lasts as long as the program, and returns the compiler's log.
[[nodiscard]] inline std::string attach_shader(const std::shared_ptr<const Context>& context,
                                               const Object& program, GLenum stage, const char* text) {
  const Object shader(context, [&] { return glCreateShader(stage); }, glDeleteShader);
  glShaderSource(shader.name(), 1, &text, nullptr);
  glCompileShader(shader.name());
  glAttachShader(program.name(), shader.name());
  return log_of(shader, glGetShaderInfoLog);
}

}  // namespace lamina::gles
