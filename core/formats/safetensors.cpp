#include "formats/safetensors.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "formats/stored_types.hpp"

namespace lamina {
namespace {

using Json = nlohmann::json;

constexpr const char* metadata_key = "__metadata__";
constexpr std::uint64_t largest_header = 100'000'000;  // As in the format's own library.

struct Entry {
  std::string name;
  const StoredType* type;
  Shape shape;
  std::pair<Index, Index> offsets;  ///< Of its first byte and past its last, from the end of the header.
};

Json read_header(InputFile& file) {
  const std::uint64_t length = file.read_little_endian(8, "the header's length");
  if (length > largest_header) file.fail("not a safetensors file: the header's length is impossible");
  std::set<std::string> names;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > 3) file.fail("the header is nested too deeply");
    if (depth == 1 && event == Json::parse_event_t::key && !names.insert(parsed.get<std::string>()).second) {
      file.fail(fmt::format("the header names {} twice", parsed.dump()));
    }
    return true;
  };
  Json header = Json::parse(file.read_text(static_cast<Index>(length), "the header"), check, false);
  if (!header.is_object()) file.fail("not a safetensors file: the header is not a JSON object");
  return header;
}

bool is_list_of_sizes(const Json& list) {
  return list.is_array() && std::ranges::all_of(list, &Json::is_number_unsigned);
}

Entry read_entry(const InputFile& file, const std::string& name, Json fields) {
  if (!fields.is_object() || !fields["dtype"].is_string() || !is_list_of_sizes(fields["shape"]) ||
      !is_list_of_sizes(fields["data_offsets"]) || fields["data_offsets"].size() != 2) {
    file.fail(fmt::format("tensor \"{}\" lacks a valid dtype, shape or data_offsets", name));
  }
  const auto dtype = fields["dtype"].get<std::string>();
  const StoredType* type = find_stored_type(&StoredType::safetensors_name, dtype);
  if (type == nullptr) file.fail(fmt::format("tensor \"{}\" has the unsupported type {}", name, dtype));
  return {name, type, fields["shape"].get<Shape>(), fields["data_offsets"].get<std::pair<Index, Index>>()};
}

std::map<std::string, std::string> read_metadata(const InputFile& file, const Json& fields) {
  if (fields.is_null()) return {};
  if (!fields.is_object() || !std::ranges::all_of(fields, &Json::is_string)) {
    file.fail("the metadata must consist of strings");
  }
  return fields.get<std::map<std::string, std::string>>();
}

}  // namespace

Safetensors read_safetensors(const std::filesystem::path& path) {
  InputFile file(path);
  const Json header = read_header(file);
  Safetensors contents;
  std::vector<Entry> entries;
  for (const auto& [name, fields] : header.items()) {
    if (name == metadata_key) {
      contents.metadata = read_metadata(file, fields);
    } else {
      entries.push_back(read_entry(file, name, fields));
    }
  }

  std::ranges::sort(entries, {}, &Entry::offsets);
  const Index data_bytes = file.remaining();
  for (const Entry& entry : entries) {
    const std::string what = fmt::format("tensor \"{}\"", entry.name);
    if (entry.offsets.first != data_bytes - file.remaining()) {
      file.fail(what + " does not start where the one before it ends");
    }
    contents.tensors[entry.name] = read_tensor(file, *entry.type, entry.shape, what);
    if (entry.offsets.second != data_bytes - file.remaining()) {
      file.fail(what + " has offsets that do not fit its type and shape");
    }
  }
  if (file.remaining() > 0) file.fail(fmt::format("{} bytes follow the last tensor", file.remaining()));
  return contents;
}

std::map<std::string, std::string> read_safetensors_metadata(const std::filesystem::path& path) {
  InputFile file(path);
  const Json header = read_header(file);
  if (!header.contains(metadata_key)) return {};
  return read_metadata(file, header.at(metadata_key));
}

void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors,
                       const std::map<std::string, std::string>& metadata) {
  // Wider elements go first, so that every tensor is aligned for readers that map the file.
  std::multimap<Index, std::string, std::greater<>> by_width;
  for (const auto& [name, tensor] : tensors) by_width.emplace(stored_type(tensor.dtype).bytes, name);

  Json header = {{metadata_key, metadata}};
  std::vector<std::span<const std::byte>> parts;
  std::size_t offset = 0;
  for (const auto& [width, name] : by_width) {
    const HostTensor& tensor = tensors.at(name);
    header[name] = {{"dtype", stored_type(tensor.dtype).safetensors_name},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    parts.emplace_back(tensor.bytes);
    offset += tensor.bytes.size();
  }

  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  const Index length = round_up(std::ssize(text), 8);
  text.resize(static_cast<std::size_t>(length), ' ');
  parts.insert(parts.begin(), {std::as_bytes(std::span(&length, 1)), std::as_bytes(std::span(text))});
  write_atomically(path, parts);
}

}  // namespace lamina
