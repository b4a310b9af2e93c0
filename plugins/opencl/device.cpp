#include "device.hpp"

#include <mutex>

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "status.hpp"

namespace lamina::opencl {
namespace {

/// Nothing here relaxes the arithmetic: NaN and infinity must behave. Some drivers print their warnings.
constexpr const char* build_options = "-cl-std=CL1.2 -w";

/// PoCL spends nine tenths of a small build on Clang's header of built-in functions. Defining that header's
/// guard leaves it out, and these few declarations take its place.
constexpr const char* pocl_build_options = "-cl-std=CL1.2 -w -D_OPENCL_H_";
constexpr const char* pocl_builtins =
#include "pocl_builtins.inc"
    ;

class LinearBuffer final : public Buffer {
 public:
  /// OpenCL has no empty buffers.
  LinearBuffer(const cl::Context& context, Index bytes)
      : memory(context, CL_MEM_READ_WRITE, std::max<Index>(bytes, 1)) {}

  const cl::Buffer memory;
};

class Texture final : public Buffer {
 public:
  Texture(const cl::Context& context, cl_channel_type type, Index width, Index height)
      : image(context, CL_MEM_READ_WRITE, {CL_RGBA, type}, width, height) {}

  const cl::Image2D image;
};

const cl::Buffer& memory_of(const BufferView& view) {
  return static_cast<LinearBuffer&>(*view.buffer).memory;
}

class BuiltProgram final : public gpu::Executable {
 public:
  BuiltProgram(cl::Program program, const char* options, Index group_size, cl::CommandQueue queue)
      : program_(std::move(program)), group_size_(group_size), queue_(std::move(queue)) {
    program_.build(options);
    kernel_ = cl::Kernel(program_, "run");
  }

  [[nodiscard]] std::string binary() const override {
    return checked([&] {
      // PoCL makes machine code when a launch reaches the head of the queue, and its binary holds only the
      // code that exists by then.
      if (launched_) queue_.finish();
      const std::vector<unsigned char> bytes = program_.getInfo<CL_PROGRAM_BINARIES>().front();
      return std::string(bytes.begin(), bytes.end());
    });
  }

  void launch(std::span<const BufferView> tensors, std::span<const std::int32_t> sizes,
              Index groups) override {
    checked([&] {
      cl_uint next = 0;
      for (const BufferView& tensor : tensors) {
        if (const auto* texture = dynamic_cast<const Texture*>(tensor.buffer)) {
          kernel_.setArg(next++, texture->image);
        } else {
          kernel_.setArg(next++, tensor.buffer != nullptr ? memory_of(tensor) : cl::Buffer());
          kernel_.setArg(next++, static_cast<cl_ulong>(tensor.offset));
        }
      }
      for (const cl_int size : sizes) kernel_.setArg(next++, size);
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange(groups * group_size_),
                                  cl::NDRange(group_size_));
    });
    launched_ = true;
  }

 private:
  cl::Program program_;
  Index group_size_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  bool launched_ = false;
};

bool is_pocl(const gpu::Profile& profile) {
  return profile.driver.starts_with("Portable Computing Language");
}

/// PoCL miscounts the users of a kernel's machine code, and aborts, when two queues run that kernel at once.
/// So all who have opened one of its devices share a queue. Each launch fills the processor anyway.
std::shared_ptr<cl::CommandQueue> queue_on(const Hardware& hardware) {
  const auto make = [device = cl::Device(hardware.id)] {
    return std::make_shared<cl::CommandQueue>(cl::Context(device), device);
  };
  if (!is_pocl(hardware.profile)) return make();
  static std::mutex mutex;
  static std::map<cl_device_id, std::weak_ptr<cl::CommandQueue>> shared;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<cl::CommandQueue> queue = shared[hardware.id].lock();
  if (!queue) shared[hardware.id] = queue = make();
  return queue;
}

}  // namespace

OpenClDevice::OpenClDevice(const Hardware& hardware, Precision precision, bool textures)
    : GpuDevice(hardware.profile, precision, textures),
      device_(hardware.id),
      queue_(checked([&] { return queue_on(hardware); })),
      context_(checked([&] { return queue_->getInfo<CL_QUEUE_CONTEXT>(); })) {}

OpenClDevice::~OpenClDevice() {
  // A driver's threads must not be at work when the process ends. No one is left to hear of a failure.
  clFinish(queue_->get());
  release_programs();
}

std::unique_ptr<Buffer> OpenClDevice::allocate(Index bytes) {
  return checked([&] { return std::make_unique<LinearBuffer>(context_, bytes); });
}

std::unique_ptr<Buffer> OpenClDevice::allocate_texture(DType stored, Index bytes) {
  const Index width = profile().texture_width;
  if (width == 0 || (stored != DType::f32 && stored != DType::f16))
    throw Error(Fault::backend, fmt::format("{} has no images of {}", profile().name, dtype_name(stored)));
  const Index rows = std::max<Index>(ceil_div(bytes, byte_count(stored, 4 * width)), 1);
  if (rows > profile().texture_height) {
    throw OutOfMemory(fmt::format("an image of {} bytes needs {} rows, but {} allows {}", bytes, rows,
                                  profile().name, profile().texture_height));
  }
  const cl_channel_type type = stored == DType::f32 ? CL_FLOAT : CL_HALF_FLOAT;
  return checked([&] { return std::make_unique<Texture>(context_, type, width, rows); });
}

void OpenClDevice::upload(std::span<const std::byte> source, const BufferView& target) {
  if (source.empty()) return;
  checked([&] {
    queue_->enqueueWriteBuffer(memory_of(target), CL_TRUE, target.offset, source.size(), source.data());
  });
}

void OpenClDevice::download(const BufferView& source, std::span<std::byte> target) {
  if (target.empty()) return;
  checked([&] {
    queue_->enqueueReadBuffer(memory_of(source), CL_TRUE, source.offset, target.size(), target.data());
  });
}

void OpenClDevice::copy(const BufferView& source, const BufferView& target) {
  if (source.bytes == 0) return;
  checked([&] {
    queue_->enqueueCopyBuffer(memory_of(source), memory_of(target), source.offset, target.offset,
                              source.bytes);
  });
}

void OpenClDevice::finish() {
  checked([&] { queue_->finish(); });
}

std::unique_ptr<gpu::Executable> OpenClDevice::build(const gpu::ProgramText& text) {
  std::string log;
  const auto attempt = [&](const std::string& source, const char* options) {
    return checked([&]() -> std::unique_ptr<gpu::Executable> {
      try {
        return std::make_unique<BuiltProgram>(cl::Program(context_, source), options, text.group_size,
                                              *queue_);
      } catch (const cl::BuildError& error) {
        if (error.err() != CL_BUILD_PROGRAM_FAILURE) throw;
        log = error.getBuildLog().front().second;
        return nullptr;
      }
    });
  };
  if (is_pocl(profile())) {
    // A text that calls some other built-in function fails here, and gets the whole header.
    if (auto program = attempt(pocl_builtins + text.text, pocl_build_options)) return program;
  }
  if (auto program = attempt(text.text, build_options)) return program;
  throw Error(Fault::backend, fmt::format("{} cannot build a program:\n{}", profile().driver, log));
}

std::unique_ptr<gpu::Executable> OpenClDevice::restore(const gpu::ProgramText& text,
                                                       const std::string& binary) {
  try {
    const cl::Program::Binaries binaries = {std::vector<unsigned char>(binary.begin(), binary.end())};
    return std::make_unique<BuiltProgram>(cl::Program(context_, {device_}, binaries), build_options,
                                          text.group_size, *queue_);
  } catch (const cl::Error&) {
    return nullptr;
  }
}

}  // namespace lamina::opencl
