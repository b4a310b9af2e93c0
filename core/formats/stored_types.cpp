#include "formats/stored_types.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

namespace lamina {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors go to files as they lie in memory");

template <class T>
double load(const std::byte* bytes) {
  T element;
  std::memcpy(&element, bytes, sizeof element);
  return static_cast<double>(element);
}

constexpr auto stored_types = std::to_array<StoredType>({
    {"F32", "f4", 4, DType::f32, nullptr},
    {"F16", "f2", 2, DType::f16, nullptr},
    {"BF16", "", 2, DType::bf16, nullptr},
    {"I32", "i4", 4, DType::i32, nullptr},
    {"U32", "u4", 4, DType::u32, nullptr},
    {"U8", "u1", 1, DType::u8, nullptr},
    {"BOOL", "b1", 1, DType::u8, load<std::uint8_t>},
    {"F64", "f8", 8, DType::f32, load<double>},
    {"I8", "i1", 1, DType::i32, load<std::int8_t>},
    {"I16", "i2", 2, DType::i32, load<std::int16_t>},
    {"U16", "u2", 2, DType::i32, load<std::uint16_t>},
    {"I64", "i8", 8, DType::i32, load<std::int64_t>},
    {"U64", "u8", 8, DType::i32, load<std::uint64_t>},
});

Index checked_count(const InputFile& file, const Shape& shape, const std::string& what) {
  try {
    return element_count(shape);
  } catch (const Error& error) {
    file.fail(what + ": " + error.what());
  }
}

}  // namespace

const StoredType* find_stored_type(std::string_view StoredType::* member, std::string_view name) {
  const auto* found = std::ranges::find(stored_types, name, member);
  return name.empty() || found == stored_types.end() ? nullptr : found;
}

const StoredType& stored_type(DType dtype) {
  for (const StoredType& type : stored_types) {
    if (type.dtype == dtype && type.load == nullptr) return type;
  }
  throw Error(Fault::usage, fmt::format("a tensor of type {} cannot be stored in a file", dtype_name(dtype)));
}

HostTensor read_tensor(InputFile& file, const StoredType& type, const Shape& shape, const std::string& what,
                       std::endian order) {
  const Index count = checked_count(file, shape, what);
  std::vector<std::byte> bytes = file.read_bytes(count * type.bytes, what);
  if (order != std::endian::native) {
    for (auto element = bytes.begin(); element != bytes.end(); element += type.bytes) {
      std::reverse(element, element + type.bytes);
    }
  }
  if (type.load == nullptr) return {type.dtype, shape, std::move(bytes)};

  HostTensor tensor = HostTensor::zeros(shape, type.dtype);
  for (Index i = 0; i < count; ++i) {
    const double element = type.load(bytes.data() + i * type.bytes);
    tensor.set(i, element);
    if (type.dtype == DType::i32 && tensor.at(i) != element) {
      file.fail(fmt::format("{} holds {}, which does not fit 32 bits", what, element));
    }
  }
  return tensor;
}

LazyTensor defer_tensor(const std::shared_ptr<InputFile>& file, const StoredType& type, const Shape& shape,
                        const std::string& what) {
  const Index place = file->remaining();
  file->skip(checked_count(*file, shape, what) * type.bytes, what);
  return {type.dtype, shape, [=](std::span<std::byte> target) {
            file->seek(place);
            if (type.load == nullptr) {
              file->read_into(target, what);
            } else {
              std::ranges::copy(read_tensor(*file, type, shape, what).bytes, target.begin());
            }
          }};
}

}  // namespace lamina
