#include "compute_device.hpp"

#include <cstring>

#include <lamina/error.hpp>

#include "compute_program.hpp"
#include "storage_buffer.hpp"

namespace lamina::gles {

ComputeDevice::ComputeDevice(Hardware hardware, Precision precision)
    : GpuDevice(hardware.profile, precision), hardware_(std::move(hardware)) {}

ComputeDevice::~ComputeDevice() {
  const Context::Scope scope(*hardware_.context);
  release_programs();
}

std::unique_ptr<Buffer> ComputeDevice::allocate(Index bytes) {
  return std::make_unique<StorageBuffer>(hardware_.context, bytes);
}

Index ComputeDevice::alignment() const { return std::max(hardware_.alignment, GpuDevice::alignment()); }

void ComputeDevice::upload(std::span<const std::byte> source, const BufferView& target) {
  if (source.empty()) return;
  hardware_.context->run("upload a tensor", [&] {
    glBindBuffer(GL_COPY_WRITE_BUFFER, StorageBuffer::name_of(target));
    glBufferSubData(GL_COPY_WRITE_BUFFER, target.offset, std::ssize(source), source.data());
  });
}

void ComputeDevice::download(const BufferView& source, std::span<std::byte> target) {
  if (target.empty()) return;
  bool intact = false;
  hardware_.context->run("download a tensor", [&] {
    glBindBuffer(GL_COPY_READ_BUFFER, StorageBuffer::name_of(source));
    const void* mapped =
        glMapBufferRange(GL_COPY_READ_BUFFER, source.offset, std::ssize(target), GL_MAP_READ_BIT);
    if (mapped == nullptr) return;
    std::memcpy(target.data(), mapped, target.size());
    intact = glUnmapBuffer(GL_COPY_READ_BUFFER) == GL_TRUE;
  });
  if (!intact) throw Error(Fault::backend, "the OpenGL ES device has lost the contents of a buffer");
}

void ComputeDevice::copy(const BufferView& source, const BufferView& target) {
  if (source.bytes == 0) return;
  hardware_.context->run("copy a tensor", [&] {
    glBindBuffer(GL_COPY_READ_BUFFER, StorageBuffer::name_of(source));
    glBindBuffer(GL_COPY_WRITE_BUFFER, StorageBuffer::name_of(target));
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, source.offset, target.offset,
                        source.bytes);
  });
}

void ComputeDevice::finish() { hardware_.context->run("finish its work", glFinish); }

double ComputeDevice::time(const Launches& launches) {
  const Context::Scope scope(*hardware_.context);
  return GpuDevice::time(launches);
}

Launches ComputeDevice::record(Launches launches) { return hardware_.context->around(std::move(launches)); }

std::unique_ptr<gpu::Executable> ComputeDevice::build(const gpu::ProgramText& text) {
  auto program = std::make_unique<ComputeProgram>(hardware_);
  program->compile(text.text);
  return program;
}

std::unique_ptr<gpu::Executable> ComputeDevice::restore(const gpu::ProgramText& /*text*/,
                                                        const std::string& binary) {
  auto program = std::make_unique<ComputeProgram>(hardware_);
  return program->load(binary) ? std::move(program) : nullptr;
}

}  // namespace lamina::gles
