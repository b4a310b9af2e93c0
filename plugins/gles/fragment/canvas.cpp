#include "fragment/canvas.hpp"

#include <algorithm>

#include <GLES2/gl2ext.h>
#include <fmt/core.h>

#include <lamina/error.hpp>

#include "runtime/settings.hpp"
#include "text/text.hpp"

namespace lamina::gles {
namespace {

/// A driver may keep a shader's constants among its uniforms.
constexpr Index uniforms_for_constants = 12;
constexpr Index least_uniforms = 32;
/// A table's entry holds a column and a lane in 16 bits.
constexpr Index largest_side = 8192;

constexpr const char* vertex_text = R"(#version 100
attribute vec2 corner;
uniform vec2 extent;
varying vec2 spot;
void main() {
  spot = corner * extent;
  gl_Position = vec4(corner * 2.0 - 1.0, 0.0, 1.0);
})";
constexpr std::array<GLfloat, 8> corners = {0, 0, 1, 0, 0, 1, 1, 1};

GLint narrow(Index number) { return static_cast<GLint>(number); }
GLenum type_of(const Texture& texture) { return texture.halves ? GL_HALF_FLOAT_OES : GL_UNSIGNED_BYTE; }

GLuint generated(void (*generate)(GLsizei, GLuint*)) {
  GLuint name = 0;
  generate(1, &name);
  return name;
}

Index limit_of(GLenum name) {
  std::array<GLint, 2> limits = {0, std::numeric_limits<GLint>::max()};
  glGetIntegerv(name, limits.data());
  return std::ranges::min(limits);
}

/// Drivers that name the extensions may still refuse the format, so it is tried.
bool renders_halves(const std::shared_ptr<const Context>& context) {
  const std::string extensions = text_of(GL_EXTENSIONS) + ' ';
  for (const char* needed : {"GL_OES_texture_half_float ", "GL_EXT_color_buffer_half_float "}) {
    if (extensions.find(needed) == std::string::npos) return false;
  }
  try {
    Texture trial{.halves = true, .size = {4, 4}};
    return Canvas(context).create(trial);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

DrawLimits current_draw_limits(const std::shared_ptr<const Context>& context, bool software) {
  std::array<GLint, 2> range{};
  GLint bits = 0;
  glGetShaderPrecisionFormat(GL_FRAGMENT_SHADER, GL_HIGH_FLOAT, range.data(), &bits);
  if (bits < 23) throw Error(Fault::backend, "its fragment shaders have no 32-bit floats");
  const Index uniforms = limit_of(GL_MAX_FRAGMENT_UNIFORM_VECTORS);
  if (uniforms < least_uniforms)
    throw Error(Fault::backend, fmt::format("its fragment shaders have under {} uniforms", least_uniforms));

  const gpu::Settings wanted = gpu::Settings::from_environment();
  return {.pass = {std::min(limit_of(GL_MAX_TEXTURE_IMAGE_UNITS), wanted.samplers),
                   std::min(uniforms, wanted.uniforms) - uniforms_for_constants,
                   // No limit on a shader's length is published.
                   std::min<Index>(software ? 512 : 64, wanted.fetches)},
          .texture_side = std::min({limit_of(GL_MAX_TEXTURE_SIZE), limit_of(GL_MAX_VIEWPORT_DIMS),
                                    largest_side, wanted.texture_side}),
          .half_targets = wanted.target_bits > 8 && renders_halves(context)};
}

Shader& Canvas::shader(const std::string& text) {
  Shader& shader = shaders_[text];
  if (shader.text.empty()) shader.text = text;
  return shader;
}

bool Canvas::create(Texture& texture) {
  const auto new_texture = [] { return generated(glGenTextures); };
  const auto new_framebuffer = [] { return generated(glGenFramebuffers); };
  texture.image.emplace(context_, new_texture, [](GLuint name) { glDeleteTextures(1, &name); });
  const GLuint image = texture.image->name();
  context_->run("make a texture", [&] {
    glBindTexture(GL_TEXTURE_2D, image);
    // A side that is no power of two works only without mipmaps and repeats.
    for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
      glTexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
    for (const GLenum wrap : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T})
      glTexParameteri(GL_TEXTURE_2D, wrap, GL_CLAMP_TO_EDGE);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, narrow(texture.size.x), narrow(texture.size.y), 0, GL_RGBA,
                 type_of(texture), nullptr);
  });
  texture.framebuffer.emplace(context_, new_framebuffer, [](GLuint name) { glDeleteFramebuffers(1, &name); });
  glBindFramebuffer(GL_FRAMEBUFFER, texture.framebuffer->name());
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, image, 0);
  const bool is_complete = glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
  if (is_complete && limit_of(GL_RED_BITS) >= 8) return true;
  texture.framebuffer.reset();
  return false;
}

Canvas::Names Canvas::names_of(Texture& texture) {
  if (!texture.framebuffer) create(texture);
  if (!texture.image || !texture.framebuffer)
    throw Error(Fault::backend, "the OpenGL ES device cannot draw into an RGBA texture of 8 bits a channel");
  return {texture.image->name(), texture.framebuffer->name()};
}

void Canvas::write(Texture& texture, Point origin, Point size, const void* texels) {
  glBindTexture(GL_TEXTURE_2D, names_of(texture).image);
  glTexSubImage2D(GL_TEXTURE_2D, 0, narrow(origin.x), narrow(origin.y), narrow(size.x), narrow(size.y),
                  GL_RGBA, type_of(texture), texels);
}

void Canvas::read(Texture& texture, Point origin, Point size, std::uint8_t* texels) {
  glBindFramebuffer(GL_FRAMEBUFFER, names_of(texture).framebuffer);
  glReadPixels(narrow(origin.x), narrow(origin.y), narrow(size.x), narrow(size.y), GL_RGBA, GL_UNSIGNED_BYTE,
               texels);
}

void Canvas::use(Shader& shader, std::size_t samplers) {
  if (shader.program) {
    glUseProgram(shader.program->name());
    return;
  }
  auto program = std::make_unique<Object>(context_, glCreateProgram, glDeleteProgram);
  const GLuint name = program->name();
  const std::string fragment_text = fmt::format("#version 100\n{}{}", gpu::text::fragment, shader.text);
  const std::string log = attach_shader(context_, *program, GL_VERTEX_SHADER, vertex_text) +
                          attach_shader(context_, *program, GL_FRAGMENT_SHADER, fragment_text.c_str());
  glBindAttribLocation(name, 0, "corner");
  glLinkProgram(name);
  GLint linked = GL_FALSE;
  glGetProgramiv(name, GL_LINK_STATUS, &linked);
  if (linked != GL_TRUE) {
    throw Error(Fault::backend,
                fmt::format("{} cannot build a shader; if it is too long, LAMINA_GPU=fetches=32 "
                            "makes shorter ones:\n{}{}",
                            text_of(GL_VERSION), log, log_of(*program, glGetProgramInfoLog)));
  }
  glUseProgram(name);
  for (std::size_t unit = 0; unit < samplers; ++unit)
    glUniform1i(glGetUniformLocation(name, fmt::format("sheet{}", unit).c_str()), static_cast<GLint>(unit));
  shader.extent = glGetUniformLocation(name, "extent");
  shader.numbers = glGetUniformLocation(name, "u");
  shader.part = glGetUniformLocation(name, "part");
  shader.program = std::move(program);
}

void Canvas::draw(Shader& shader, std::span<Sheet* const> sheets, std::span<const float> numbers,
                  const Plane& target) {
  // Making a texture binds it, so all are made before any is bound.
  for (Sheet* sheet : sheets) {
    Texture& texture = *sheet->texture;
    if (!texture.framebuffer && !sheet->entries.empty())
      write(texture, {}, sheet->size, sheet->entries.data());
  }
  glBindFramebuffer(GL_FRAMEBUFFER, names_of(*target.sheet->texture).framebuffer);
  for (GLenum unit = GL_TEXTURE0; const Sheet* sheet : sheets) {
    glActiveTexture(unit++);
    glBindTexture(GL_TEXTURE_2D, names_of(*sheet->texture).image);
  }
  use(shader, sheets.size());
  const Point size = target.sheet->plane_size;
  glUniform2f(shader.extent, static_cast<float>(size.x), static_cast<float>(size.y));
  glUniform4fv(shader.numbers, narrow(std::ssize(numbers) / lanes), numbers.data());
  glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners.data());
  glEnableVertexAttribArray(0);
  // It is on by default, and may change a byte.
  glDisable(GL_DITHER);
  for (int part = 0; part < parts_of(target.sheet->codec.format); ++part) {
    const Point origin = target.origin + part_place(part) * size;
    glUniform2f(shader.part, std::ldexp(1.0F, -8 * part), part == 3 ? 1 : 0);
    glViewport(narrow(origin.x), narrow(origin.y), narrow(size.x), narrow(size.y));
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
  }
}

}  // namespace lamina::gles
