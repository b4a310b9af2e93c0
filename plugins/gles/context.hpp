#pragma once

#include <functional>
#include <vector>

#include <EGL/egl.h>

namespace lamina::gles {

/// A display for each of EGL's devices; none needs a screen. Throws a backend error if there is none.
[[nodiscard]] std::vector<EGLDisplay> headless_displays();

/// An OpenGL ES context with no surface. It is current only while it is used, so that threads can take turns
/// with it, and contexts with a thread.
class Context {
 public:
  /// Makes a context current while it lives, and then the one that was before. An inner one costs nothing.
  class Scope {
   public:
    explicit Scope(const Context& context) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    /// Whether the context is current.
    explicit operator bool() const { return current_; }

   private:
    const Context& context_;
    EGLContext outer_ = eglGetCurrentContext();
    EGLDisplay outer_display_ = eglGetCurrentDisplay();
    EGLSurface outer_draw_ = eglGetCurrentSurface(EGL_DRAW);
    EGLSurface outer_read_ = eglGetCurrentSurface(EGL_READ);
    bool current_;
  };

  /// Throws a backend error if the display has nothing as new as this version.
  Context(EGLDisplay display, int major, int minor);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Makes GL calls in this context. If one fails, throws `OutOfMemory` or another backend error that says
  /// what they were to do, as in "copy a buffer".
  template <class Calls>
  void run(const char* purpose, const Calls& calls) const {
    const Scope scope(*this);
    if (!scope) fail_to_enter();
    calls();
    check(purpose);
  }

  /// The same launches, with this context current throughout. It must outlive them.
  [[nodiscard]] std::function<void()> around(std::function<void()> launches) const;

 private:
  [[noreturn]] static void fail_to_enter();
  static void check(const char* purpose);

  EGLDisplay display_;
  EGLContext handle_;
};

}  // namespace lamina::gles
