#include "context.hpp"

#include <array>

#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <fmt/core.h>

#include <lamina/error.hpp>

namespace lamina::gles {
namespace {

[[noreturn]] void fail(std::string_view what) {
  throw Error(Fault::backend, fmt::format("{} (EGL error {:#x})", what, eglGetError()));
}

bool has_client_extension(std::string_view name) {
  const char* extensions = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  return extensions != nullptr && std::string_view(extensions).find(name) != std::string_view::npos;
}

std::vector<EGLDeviceEXT> egl_devices() {
  if (!has_client_extension("EGL_EXT_platform_device")) return {};
  const auto query = reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"));
  EGLint count = 0;
  if (query == nullptr || query(0, nullptr, &count) != EGL_TRUE || count == 0) return {};
  std::vector<EGLDeviceEXT> devices(count);
  if (query(count, devices.data(), &count) != EGL_TRUE) fail("EGL cannot list its devices");
  devices.resize(count);
  return devices;
}

EGLContext create_context(EGLDisplay display, int major, int minor) {
  // The whole process shares a display, and EGL does not count its users, so it is never terminated.
  if (eglInitialize(display, nullptr, nullptr) != EGL_TRUE) fail("its driver does not start");
  if (eglBindAPI(EGL_OPENGL_ES_API) != EGL_TRUE) fail("it has no OpenGL ES");
  const std::array<EGLint, 5> attributes = {EGL_CONTEXT_MAJOR_VERSION, major, EGL_CONTEXT_MINOR_VERSION,
                                            minor, EGL_NONE};
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, attributes.data());
  if (context == EGL_NO_CONTEXT) fail(fmt::format("it has no OpenGL ES {}.{}", major, minor));
  return context;
}

}  // namespace

std::vector<EGLDisplay> headless_displays() {
  std::vector<EGLDisplay> displays;
  for (EGLDeviceEXT device : egl_devices())
    displays.push_back(eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr));
  if (displays.empty() && has_client_extension("EGL_MESA_platform_surfaceless"))
    displays.push_back(eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, nullptr));
  // The drivers of phones and boards have neither platform, and their default display needs no window.
  if (displays.empty()) displays.push_back(eglGetDisplay(EGL_DEFAULT_DISPLAY));
  std::erase(displays, EGL_NO_DISPLAY);
  if (displays.empty()) throw Error(Fault::backend, "no EGL driver is installed that works without a screen");
  return displays;
}

Context::Scope::Scope(const Context& context) noexcept
    : context_(context),
      current_(outer_ == context.handle_ || eglMakeCurrent(context.display_, EGL_NO_SURFACE, EGL_NO_SURFACE,
                                                           context.handle_) == EGL_TRUE) {}

Context::Scope::~Scope() {
  if (!current_ || outer_ == context_.handle_) return;
  eglMakeCurrent(outer_ == EGL_NO_CONTEXT ? context_.display_ : outer_display_, outer_draw_, outer_read_,
                 outer_);
}

Context::Context(EGLDisplay display, int major, int minor)
    : display_(display), handle_(create_context(display, major, minor)) {}

Context::~Context() { eglDestroyContext(display_, handle_); }

std::function<void()> Context::around(std::function<void()> launches) const {
  return [this, launches = std::move(launches)] {
    const Scope scope(*this);
    launches();
  };
}

void Context::fail_to_enter() { fail("the OpenGL ES context cannot be made current"); }

void Context::check(const char* purpose) {
  const GLenum error = glGetError();
  if (error == GL_OUT_OF_MEMORY)
    throw OutOfMemory(fmt::format("the OpenGL ES device has too little memory to {}", purpose));
  if (error != GL_NO_ERROR)
    throw Error(Fault::backend, fmt::format("OpenGL ES failed to {} (GL error {:#x})", purpose, error));
}

}  // namespace lamina::gles
