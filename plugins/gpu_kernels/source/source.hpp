#pragma once

#include <fmt/format.h>

#include "runtime/device.hpp"
#include "source/dialects.hpp"
#include "source/tensor.hpp"

namespace lamina::gpu {

/// From this many multiply-adds on, a launch is worth a program of its own.
inline constexpr Index large_work = Index{1} << 23;

/// A copy of bytes that a launch needs before or after it.
struct Move {
  Slot from;
  Slot to;
};

/// One start of one program, with all that it is given.
struct Launch {
  ProgramText program;
  std::vector<Slot> tensors;
  std::vector<std::int32_t> sizes;
  Index groups = 0;
  std::vector<Move> before;
  std::vector<Move> after;
};

/// Sets some bytes of the kernel's workspace aside.
using Reserve = std::function<Slot(Index bytes)>;

/// A program's text as it is put together, in the language that text/common.kernel describes.
class Source {
 public:
  /// `work` is about how many multiply-adds the launch takes as long as. A large one gets its sizes as
  /// constants. A small one gets them as arguments, so that one program serves many shapes: building it takes
  /// far longer than the constants could ever save.
  Source(const GpuDevice& device, Index lanes, Index group_size, Index work);

  [[nodiscard]] Index lanes() const { return lanes_; }
  [[nodiscard]] bool baked() const { return baked_; }

  void constant(std::string_view name, Index value);
  void size(std::string_view name, Index value);
  /// Returns the name of a new size.
  [[nodiscard]] std::string size(Index value);
  void share(SharedArray array) { shared_.push_back(std::move(array)); }
  /// Returns a name for the tensor's slot. The name with "_origin" is the element at which the slot starts.
  [[nodiscard]] std::string bind(const Tensor& tensor, Unit unit, bool writes);

  void append(std::string_view text) { body_ += text; }
  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    body_ += fmt::format(format, std::forward<Args>(args)...);
  }

  /// Where there are more tensors than the device has bindings, the smallest are moved through the workspace.
  [[nodiscard]] Launch finish(Index groups, const Reserve& reserve) &&;

 private:
  struct Binding {
    std::string name;
    Slot slot;
    DType dtype;
    Unit unit;
    bool written;
  };

  [[nodiscard]] std::vector<Binding> take_surplus();
  void stage(const std::vector<Binding>& surplus, Launch& launch, const Reserve& reserve);

  const GpuDevice* device_;
  Index lanes_;
  Index group_size_;
  bool baked_;
  std::string macros_;
  std::string body_;
  std::vector<std::int32_t> sizes_;
  std::vector<Binding> bindings_;
  std::vector<SharedArray> shared_;
};

}  // namespace lamina::gpu
