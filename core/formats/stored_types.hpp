#pragma once

#include <bit>

#include "formats/files.hpp"
#include "graph/lazy_tensor.hpp"

namespace lamina {

/// An element type as files store it.
struct StoredType {
  std::string_view safetensors_name;
  std::string_view npy_code;  ///< Without the byte order. Empty if NumPy has none.
  Index bytes;
  DType dtype;                       ///< What it becomes in memory.
  double (*load)(const std::byte*);  ///< Null if its bytes are those of `dtype` already.
};

/// The type that has `name` in the given member, or null.
[[nodiscard]] const StoredType* find_stored_type(std::string_view StoredType::* member,
                                                 std::string_view name);
/// The type that stores `dtype` as it is. Bits have none, which is a usage error.
[[nodiscard]] const StoredType& stored_type(DType dtype);

/// Reads the elements that come next in the file. `what` names the tensor for messages.
[[nodiscard]] HostTensor read_tensor(InputFile& file, const StoredType& type, const Shape& shape,
                                     const std::string& what, std::endian order = std::endian::little);
/// Passes over them, and reads them when they are asked for. The file stays open as long as the result lives.
[[nodiscard]] LazyTensor defer_tensor(const std::shared_ptr<InputFile>& file, const StoredType& type,
                                      const Shape& shape, const std::string& what);

}  // namespace lamina
