#include "compute_program.hpp"

#include <array>
#include <cstring>

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "shaders.hpp"
#include "storage_buffer.hpp"

namespace lamina::gles {
namespace {

constexpr GLint first_group_location = 0;
constexpr GLint sizes_location = 1;

}  // namespace

ComputeProgram::ComputeProgram(const Hardware& hardware)
    : hardware_(hardware), program_(hardware.context, glCreateProgram, glDeleteProgram) {}

void ComputeProgram::compile(const std::string& text) {
  hardware_.context->run("build a program", [&] {
    const std::string log = attach_shader(hardware_.context, program_, GL_COMPUTE_SHADER, text.c_str());
    glProgramParameteri(program_.name(), GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    glLinkProgram(program_.name());
    if (!adopt_link()) {
      throw Error(Fault::backend, fmt::format("{} cannot build a program:\n{}{}", hardware_.profile.driver,
                                              log, log_of(program_, glGetProgramInfoLog)));
    }
  });
}

// A binary is the number of its format, and then the driver's bytes.

bool ComputeProgram::load(std::string_view binary) {
  GLenum format = 0;
  if (binary.size() <= sizeof(format)) return false;
  std::memcpy(&format, binary.data(), sizeof(format));
  binary.remove_prefix(sizeof(format));
  bool loaded = false;
  hardware_.context->run("load a program", [&] {
    glProgramBinary(program_.name(), format, binary.data(), static_cast<GLsizei>(binary.size()));
    loaded = glGetError() == GL_NO_ERROR && adopt_link();
  });
  return loaded;
}

std::string ComputeProgram::binary() const {
  if (!hardware_.has_binaries) return {};
  std::string bytes;
  hardware_.context->run("save a program", [&] {
    const GLint length = parameter(GL_PROGRAM_BINARY_LENGTH);
    if (length == 0) return;
    GLenum format = 0;
    bytes.resize(sizeof(format) + length);
    glGetProgramBinary(program_.name(), length, nullptr, &format, &bytes[sizeof(format)]);
    std::memcpy(bytes.data(), &format, sizeof(format));
  });
  return bytes;
}

void ComputeProgram::launch(std::span<const BufferView> tensors, std::span<const std::int32_t> sizes,
                            Index groups) {
  hardware_.context->run("launch a program", [&] {
    glUseProgram(program_.name());
    for (GLuint binding = 0; const BufferView& tensor : tensors) StorageBuffer::bind(tensor, binding++);
    if (const GLint count = std::min(sizes_read_, static_cast<GLint>(sizes.size())); count > 0)
      glUniform1iv(sizes_location, count, sizes.data());
    for (Index first = 0; first < groups; first += hardware_.dispatch_groups) {
      if (reads_first_group_) glUniform1i(first_group_location, static_cast<GLint>(first));
      glDispatchCompute(static_cast<GLuint>(std::min(groups - first, hardware_.dispatch_groups)), 1, 1);
    }
    // The first bit orders later launches after this one; the second, copies, uploads and downloads.
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
  });
}

GLint ComputeProgram::parameter(GLenum name) const {
  GLint value = 0;
  glGetProgramiv(program_.name(), name, &value);
  return value;
}

GLint ComputeProgram::uniform_length(GLint location) const {
  constexpr std::array<GLenum, 2> properties = {GL_LOCATION, GL_ARRAY_SIZE};
  for (GLint uniform = 0; uniform < parameter(GL_ACTIVE_UNIFORMS); ++uniform) {
    std::array<GLint, 2> values{};
    glGetProgramResourceiv(program_.name(), GL_UNIFORM, uniform, properties.size(), properties.data(),
                           values.size(), nullptr, values.data());
    if (values[0] == location) return values[1];
  }
  return 0;
}

bool ComputeProgram::adopt_link() {
  if (parameter(GL_LINK_STATUS) != GL_TRUE) return false;
  reads_first_group_ = uniform_length(first_group_location) > 0;
  sizes_read_ = uniform_length(sizes_location);
  return true;
}

}  // namespace lamina::gles
