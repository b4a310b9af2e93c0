#include "formats/npy.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <lamina/options.hpp>

#include "formats/yaml.hpp"

namespace lamina {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr Index largest_header = 65535;
constexpr Index header_alignment = 64;

/// The header is a Python dictionary, which is also YAML once its tuples are lists.
Options read_header(InputFile& file, const std::filesystem::path& path) {
  if (file.read_text(std::min(file.remaining(), std::ssize(magic)), "the signature") != magic) {
    file.fail("not a .npy file");
  }
  const auto version = file.read_little_endian(2, "the version") & 0xffU;
  if (version < 1 || version > 3) file.fail(fmt::format(".npy version {} is not supported", version));
  const auto length = static_cast<Index>(file.read_little_endian(version == 1 ? 2 : 4, "the header"));
  if (length > largest_header) file.fail(fmt::format("the header is longer than {} bytes", largest_header));
  std::string header = file.read_text(length, "the header");
  std::ranges::replace(header, '(', '[');
  std::ranges::replace(header, ')', ']');
  return Options(parse_yaml(header, {.source = path.string(), .fault = Fault::data}), "header");
}

HostTensor from_column_major(const HostTensor& stored) {
  HostTensor tensor = HostTensor::zeros(stored.shape, stored.dtype);
  const Index count = stored.size();
  for (Index source = 0; source < count; ++source) {
    Index target = 0;
    Index rest = source;
    for (const Index extent : stored.shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    tensor.set(target, stored.at(source));
  }
  return tensor;
}

}  // namespace

NpyHeader read_npy_header(InputFile& file, const std::filesystem::path& path) {
  Options header = read_header(file, path);
  const auto descr = header.get<std::string>("descr");
  const auto shape = header.get<Shape>("shape", non_negative);
  const bool column_major = header.get<bool>("fortran_order");

  const bool has_order = descr.find_first_of("<>|=") == 0;
  const StoredType* type = find_stored_type(&StoredType::npy_code, descr.substr(has_order ? 1 : 0));
  if (type == nullptr) file.fail(fmt::format("the element type \"{}\" is not supported", descr));
  return {type, shape, descr[0] == '>' ? std::endian::big : std::endian::little, column_major};
}

HostTensor read_npy(const std::filesystem::path& path) {
  InputFile file(path);
  const auto [type, shape, order, column_major] = read_npy_header(file, path);
  HostTensor tensor = read_tensor(file, *type, shape, "the array", order);
  if (file.remaining() > 0) file.fail(fmt::format("{} bytes follow the array", file.remaining()));
  if (column_major) return from_column_major(tensor);
  return tensor;
}

void write_npy(const std::filesystem::path& path, const HostTensor& tensor) {
  const StoredType& type = stored_type(tensor.dtype);
  if (type.npy_code.empty()) {
    throw Error(Fault::usage, fmt::format("{}: NumPy has no type {}", path.string(), dtype_name(type.dtype)));
  }
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type.npy_code,
                  fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  const Index preamble = std::ssize(magic) + 4;
  const Index length = round_up(preamble + std::ssize(header) + 1, header_alignment) - preamble;
  header = fmt::format("{}{:c}{:c}{:c}{:c}{:{}}\n", magic, '\1', '\0', static_cast<char>(length % 256),
                       static_cast<char>(length / 256), header, length - 1);
  write_atomically(path, {std::as_bytes(std::span(header)), std::span(tensor.bytes)});
}

}  // namespace lamina
