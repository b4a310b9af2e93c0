#pragma once

#include <map>
#include <optional>

#include "fragment/tensor.hpp"
#include "shaders.hpp"

namespace lamina::gles {

/// What one pass may use.
struct Budget {
  Index samplers = 0;
  Index uniforms = 0;  ///< In vectors of four.
  Index fetches = 0;   ///< Which bounds its length, since small drivers unroll every loop.

  [[nodiscard]] Budget operator+(Budget other) const {
    return {samplers + other.samplers, uniforms + other.uniforms, fetches + other.fetches};
  }
  [[nodiscard]] bool within(Budget limit) const {
    return samplers <= limit.samplers && uniforms <= limit.uniforms && fetches <= limit.fetches;
  }
};

struct DrawLimits {
  Budget pass;
  Index texture_side = 0;
  bool half_targets = false;
};

/// Of the current context, as LAMINA_GPU lowers them. Throws a backend error if they are too low.
[[nodiscard]] DrawLimits current_draw_limits(const std::shared_ptr<const Context>& context, bool software);

/// A texture with its framebuffer. They are made at its first use.
struct Texture {
  bool halves = false;
  Point size;
  std::optional<Object> image;
  std::optional<Object> framebuffer;

  [[nodiscard]] Index bytes() const { return size.area() * lanes * (halves ? 2 : 1); }
};

/// A fragment shader. It is built at its first use.
struct Shader {
  std::string text;
  std::unique_ptr<Object> program;
  GLint extent = -1;
  GLint numbers = -1;
  GLint part = -1;
};

/// Makes the OpenGL ES 2.0 calls. Its context must be current.
class Canvas {
 public:
  explicit Canvas(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  [[nodiscard]] const Context& context() const { return *context_; }

  /// The one shader with this text. It needs no context.
  [[nodiscard]] Shader& shader(const std::string& text);

  /// Whether the texture can be drawn into.
  bool create(Texture& texture);
  void write(Texture& texture, Point origin, Point size, const void* texels);
  /// The only kind of reading that every device has is that of bytes.
  void read(Texture& texture, Point origin, Point size, std::uint8_t* texels);
  /// Draws each part of a plane.
  void draw(Shader& shader, std::span<Sheet* const> sheets, std::span<const float> numbers,
            const Plane& target);

 private:
  struct Names {
    GLuint image;
    GLuint framebuffer;
  };

  Names names_of(Texture& texture);
  void use(Shader& shader, std::size_t samplers);

  std::shared_ptr<const Context> context_;
  std::map<std::string, Shader> shaders_;
};

}  // namespace lamina::gles
