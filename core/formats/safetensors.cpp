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
  std::string name;
  Json entries = Json::object();
  const auto check = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > 3) file.fail("the header is nested too deeply");
    if (depth == 1 && event == Json::parse_event_t::key) {
      name = parsed.get<std::string>();
      if (!names.insert(name).second) file.fail(fmt::format("the header names {} twice", parsed.dump()));
    }
    // The parser searches all the objects that it has kept whenever one ends, so it is left none.
    const bool ends_entry = depth == 1 && event == Json::parse_event_t::object_end;
    if (ends_entry) entries[name] = std::move(parsed);
    return !ends_entry;
  };
  const Json rest = Json::parse(file.read_text(static_cast<Index>(length), "the header"), check, false);
  if (!rest.is_object()) file.fail("not a safetensors file: the header is not a JSON object");
  entries.update(rest);
  return entries;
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

SafetensorsOf<LazyTensors> open_safetensors(const std::filesystem::path& path) {
  const auto shared = std::make_shared<InputFile>(path);
  InputFile& file = *shared;
  const Json header = read_header(file);
  SafetensorsOf<LazyTensors> contents;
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
    contents.tensors[entry.name] = defer_tensor(shared, *entry.type, entry.shape, what);
    if (entry.offsets.second != data_bytes - file.remaining()) {
      file.fail(what + " has offsets that do not fit its type and shape");
    }
  }
  if (file.remaining() > 0) file.fail(fmt::format("{} bytes follow the last tensor", file.remaining()));
  return contents;
}

Safetensors read_safetensors(const std::filesystem::path& path) {
  auto [tensors, metadata] = open_safetensors(path);
  return {get_all(tensors), std::move(metadata)};
}

std::map<std::string, std::string> read_safetensors_metadata(const std::filesystem::path& path) {
  InputFile file(path);
  const Json header = read_header(file);
  if (!header.contains(metadata_key)) return {};
  return read_metadata(file, header.at(metadata_key));
}

void stream_safetensors(const std::filesystem::path& path, const SafetensorsOf<LazyTensors>& contents) {
  // Wider elements go first, so that every tensor is aligned for readers that map the file.
  std::multimap<Index, std::string, std::greater<>> by_width;
  for (const auto& [name, tensor] : contents.tensors) by_width.emplace(stored_type(tensor.dtype).bytes, name);

  Json header = {{metadata_key, contents.metadata}};
  Index offset = 0;
  Index largest = 0;
  for (const auto& [width, name] : by_width) {
    const LazyTensor& tensor = contents.tensors.at(name);
    header[name] = {{"dtype", stored_type(tensor.dtype).safetensors_name},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + tensor.bytes()}}};
    offset += tensor.bytes();
    largest = std::max(largest, tensor.bytes());
  }
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  const Index length = round_up(std::ssize(text), 8);
  text.resize(static_cast<std::size_t>(length), ' ');

  write_atomically(path, [&](const Append& append) {
    append(std::as_bytes(std::span(&length, 1)));
    append(std::as_bytes(std::span(text)));
    std::vector<std::byte> room(largest);
    for (const auto& [width, name] : by_width) {
      const LazyTensor& tensor = contents.tensors.at(name);
      const std::span bytes = std::span(room).first(tensor.bytes());
      tensor.fill(bytes);
      append(bytes);
    }
  });
}

void write_safetensors(const std::filesystem::path& path, NamedTensors tensors,
                       const std::map<std::string, std::string>& metadata) {
  stream_safetensors(path, {holding_all(std::move(tensors)), metadata});
}

}  // namespace lamina
