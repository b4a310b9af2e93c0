// What the OpenCL and GLES plugins do beneath the shared kernels.

#include <numeric>
#include <thread>

#include <fmt/core.h>

#include "cli/workspace.hpp"
#include "formats/npy.hpp"
#include "formats/safetensors.hpp"
#include "gpu/helpers.hpp"
#include "opencl/storage_trial.hpp"

namespace lamina::gpu {
namespace {

namespace fs = std::filesystem;
using boost::unit_test::precondition;
using test::blames;
using test::has_device;
using Words = std::vector<std::uint32_t>;

/// Each adds its only size, and the group's number, to a word for each group.
constexpr const char* opencl_add = R"(
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void run(global uint* words, ulong offset, int step) {
  words[offset / 4 + get_group_id(0)] += step + get_group_id(0);
})";
constexpr const char* glsl_add = R"(#version 310 es
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Tensor { uint words[]; };
layout(location = 0) uniform int first_group;
layout(location = 1) uniform int sizes[1];
void main() {
  int group = first_group + int(gl_WorkGroupID.x);
  words[group] += uint(sizes[0] + group);
})";

std::unique_ptr<GpuDevice> open(const std::string& backend, const DeviceOptions& options = {}) {
  std::unique_ptr<Device> device = test::plugin_registry().backends.find(backend)->open(options);
  return std::unique_ptr<GpuDevice>(static_cast<GpuDevice*>(device.release()));
}

ProgramText add_text(const GpuDevice& device) {
  return {device.profile().dialect == Dialect::glsl ? glsl_add : opencl_add};
}

/// Words that start as zeros, in a buffer but not at its start.
class Counters {
 public:
  Counters(GpuDevice& device, Index count)
      : device_(device),
        buffer_(device.allocate(device.alignment() + 4 * count)),
        view_{buffer_.get(), device.alignment(), 4 * count} {
    device.upload(std::vector<std::byte>(view_.bytes), view_);
  }

  [[nodiscard]] const BufferView& view() const { return view_; }

  void add(std::int32_t step) {
    device_.launch(*device_.program(add_text(device_)), {&view_, 1}, {&step, 1}, view_.bytes / 4);
  }

  [[nodiscard]] Words read() const {
    Words words(view_.bytes / 4);
    device_.download(view_, std::as_writable_bytes(std::span(words)));
    return words;
  }

 private:
  GpuDevice& device_;
  std::unique_ptr<Buffer> buffer_;
  BufferView view_;
};

void check_order_of_work(GpuDevice& device) {
  Counters first(device, 3);
  Counters second(device, 3);
  first.add(10);
  first.add(100);
  device.copy(first.view(), second.view());
  second.add(1000);
  BOOST_TEST(first.read() == Words({110, 112, 114}));
  BOOST_TEST(second.read() == Words({1110, 1113, 1116}));
}

void check_many_groups(GpuDevice& device) {
  Words expected(140'001);
  std::iota(expected.begin(), expected.end(), 7);
  Counters counters(device, std::ssize(expected));
  counters.add(7);
  BOOST_CHECK(counters.read() == expected);
}

void check_extreme_sizes(GpuDevice& device) {
  BOOST_CHECK(device.allocate(0));
  Counters none(device, 0);
  none.add(1);
  device.copy(none.view(), none.view());
  BOOST_TEST(none.read().empty());
  BOOST_CHECK_THROW(std::ignore = device.allocate(Index{1} << 46), OutOfMemory);
}

void check_builds(GpuDevice& device) {
  ProgramText text = add_text(device);
  BOOST_CHECK(!device.restore(text, "not a binary at all"));
  if (const std::string binary = device.build(text)->binary(); !binary.empty()) {
    const auto restored = device.restore(text, binary);
    BOOST_REQUIRE(restored);
    const Counters counters(device, 2);
    restored->launch({&counters.view(), 1}, std::array{5}, 2);
    BOOST_TEST(counters.read() == Words({5, 6}));
  }
  text.text += "\nint broken() { return missing_name; }";
  BOOST_CHECK_EXCEPTION(std::ignore = device.build(text), Error, blames(Fault::backend, "missing_name"));
}

void check_device(const std::string& backend) {
  const auto device = open(backend);
  for (const auto check : {check_order_of_work, check_many_groups, check_extreme_sizes, check_builds})
    check(*device);
  BOOST_CHECK_EXCEPTION(open(backend, {.precision = Precision::bf16}), Error,
                        blames(Fault::backend, "fp32 and fp16"));
}

void check_missing_driver(const std::string& backend, const std::string& environment,
                          const std::string& reason) {
  test::Workspace workspace;
  const auto run = [&](const std::string& arguments) {
    return workspace.shell(fmt::format("{} '{}' {}", environment, LAMINA_PROGRAM, arguments));
  };
  const test::Outcome listed = run("plugins");
  BOOST_TEST(listed.status == 0);
  BOOST_TEST(listed.out.find("unavailable: " + reason) != std::string::npos, listed.out);
  const test::Outcome asked = run("bench bare.yaml --backend " + backend);
  BOOST_TEST(asked.status == 4);
  BOOST_TEST(asked.err.find(reason) != std::string::npos, asked.err);
}

/// Each start is a process of its own, and only Lamina's cache passes from one to the next.
void check_damaged_cache(const std::string& backend) {
  test::Workspace workspace;
  workspace.write("conv.yaml", R"(task: regress
model: {input: [2, 4, 4], layers: [{type: conv, name: conv, channels: 3, kernel: 3, bias: false}]}
)");
  write_safetensors(workspace / "w.safetensors", {{"conv.weight", random_tensor({3, 2, 3, 3}, 2)}});
  write_npy(workspace / "x.npy", random_tensor({1, 2, 4, 4}, 1));
  const test::Variable cache("LAMINA_CACHE", (workspace / "cache").string());
  const test::Variable pocl_cache("POCL_CACHE_DIR", (workspace / "pocl").string());
  const auto predict = [&] {
    fs::remove_all(workspace / "pocl");
    const test::Outcome outcome = workspace.lamina(
        "predict conv.yaml x.npy --weights w.safetensors --json --quiet --backend " + backend);
    BOOST_TEST(outcome.status == 0);
    BOOST_TEST(outcome.err == "");
    return outcome.out;
  };
  const std::string cold = predict();
  BOOST_TEST(predict() == cold);

  const std::vector<fs::path> entries = test::files_in(workspace / "cache");
  BOOST_REQUIRE(!entries.empty());
  std::vector<std::string> damaged;
  for (const fs::path& entry : entries) {
    damaged.push_back(workspace.read(entry));
    damaged.back().back() ^= 1;
    workspace.write(entry, damaged.back());
  }
  BOOST_TEST(predict() == cold);
  for (const fs::path& entry : entries) BOOST_CHECK(std::ranges::count(damaged, workspace.read(entry)) == 0);
}

/// Passes its work to a real device, but says that any timed work took these seconds.
class TimedDevice final : public GpuDevice {
 public:
  TimedDevice(std::unique_ptr<GpuDevice> real, double seconds)
      : GpuDevice(real->profile(), real->precision(), real->activation_layout().texture),
        real_(std::move(real)),
        seconds_(seconds) {}
  ~TimedDevice() override { release_programs(); }

  std::unique_ptr<Buffer> allocate(Index bytes) override { return real_->allocate(bytes); }
  std::unique_ptr<Buffer> allocate_texture(DType stored, Index bytes) override {
    return real_->allocate_texture(stored, bytes);
  }
  void upload(std::span<const std::byte> source, const BufferView& target) override {
    real_->upload(source, target);
  }
  void download(const BufferView& source, std::span<std::byte> target) override {
    real_->download(source, target);
  }
  void copy(const BufferView& source, const BufferView& target) override { real_->copy(source, target); }
  std::unique_ptr<Executable> build(const ProgramText& text) override { return real_->build(text); }
  std::unique_ptr<Executable> restore(const ProgramText& text, const std::string& binary) override {
    return real_->restore(text, binary);
  }
  double time(const Launches& launches) override {
    real_->time(launches);
    return seconds_;
  }

 private:
  std::unique_ptr<GpuDevice> real_;
  double seconds_;
};

/// Whether the trial chooses textures that take this share of the time that buffers do.
bool chooses_textures(double share) {
  const auto chosen = lamina::opencl::faster_storage(
      std::make_unique<TimedDevice>(open("opencl", {.training = true}), 1),
      [&] { return std::make_unique<TimedDevice>(open("opencl-image"), share); });
  return chosen->activation_layout().texture;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(opencl, *precondition(has_device("opencl")))

BOOST_AUTO_TEST_CASE(the_device_keeps_its_contract) { check_device("opencl"); }

BOOST_AUTO_TEST_CASE(a_missing_driver_is_named) {
  check_missing_driver("opencl", "OCL_ICD_VENDORS=data OCL_ICD_FILENAMES=", "no OpenCL driver");
}

BOOST_AUTO_TEST_CASE(a_damaged_cache_is_rebuilt) { check_damaged_cache("opencl"); }

BOOST_AUTO_TEST_CASE(the_faster_storage_is_chosen_and_remembered) {
  const test::TempFolder folder;
  const test::Variable cache("LAMINA_CACHE", folder.path().string());
  BOOST_TEST(chooses_textures(0.5));
  BOOST_TEST(chooses_textures(2));
  const test::Variable no_cache("LAMINA_CACHE", "");
  BOOST_TEST(!chooses_textures(0.99));
  const test::Variable untuned("LAMINA_GPU", "tune=none");
  BOOST_TEST(!chooses_textures(0.5));
}

BOOST_AUTO_TEST_CASE(images_are_not_for_training) {
  BOOST_CHECK_EXCEPTION(open("opencl-image", {.training = true}), Error,
                        blames(Fault::backend, "inference only"));
  BOOST_TEST(!open("opencl", {.training = true})->activation_layout().texture);
}

BOOST_AUTO_TEST_CASE(a_texture_has_the_rows_and_the_type_that_were_asked_for) {
  const auto device = open("opencl-image", {.precision = Precision::fp16});
  BOOST_CHECK(device->activation_layout() == Layout({4, Encoding::f16, true}));
  const auto program = device->program({R"(
kernel void run(read_only image2d_t texture, global uint* words, ulong offset) {
  words[offset / 4] = get_image_height(texture);
  words[offset / 4 + 1] = get_image_channel_data_type(texture) == CLK_HALF_FLOAT;
})"});
  const Index bytes = 32 * device->profile().texture_width + 16;
  for (const auto& [stored, expected] : {std::pair{DType::f32, Words{3, 0}}, {DType::f16, Words{5, 1}}}) {
    const auto texture = device->allocate_texture(stored, bytes);
    const Counters answer(*device, 2);
    device->launch(*program, std::array{BufferView{texture.get(), 0, bytes}, answer.view()}, {}, 1);
    BOOST_TEST(answer.read() == expected);
  }
  BOOST_CHECK_THROW(std::ignore = device->allocate_texture(DType::f32, Index{1} << 46), OutOfMemory);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(gles, *precondition(has_device("gles")))

BOOST_AUTO_TEST_CASE(the_device_keeps_its_contract) { check_device("gles"); }

BOOST_AUTO_TEST_CASE(a_missing_driver_is_named) {
  check_missing_driver("gles", "__EGL_VENDOR_LIBRARY_FILENAMES=missing.json", "no EGL driver");
}

BOOST_AUTO_TEST_CASE(a_damaged_cache_is_rebuilt) { check_damaged_cache("gles"); }

BOOST_AUTO_TEST_CASE(devices_and_threads_take_turns) {
  const auto device = open("gles");
  Counters counters(*device, 2);
  {
    const auto other_device = open("gles");
    Counters others(*other_device, 2);
    device->record([&] {
      counters.add(1);
      others.add(5);
      counters.add(10);
    })();
    BOOST_TEST(others.read() == Words({5, 6}));
  }
  std::thread([&] { counters.add(100); }).join();
  counters.add(1000);
  BOOST_TEST(counters.read() == Words({1111, 1115}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::gpu
