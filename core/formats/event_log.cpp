#include "formats/event_log.hpp"

#include <bit>
#include <chrono>

#include <boost/crc.hpp>

namespace lamina {
namespace {

// A record is a protocol buffer between checksums. Those here have so few fields that they need no library.

template <class Word>
std::string little_endian(Word word) {
  std::string bytes;
  for (std::size_t i = 0; i < sizeof(Word); ++i) bytes += static_cast<char>(word >> (8 * i));
  return bytes;
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  return bytes += static_cast<char>(number);
}

enum class Wire : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

std::string field(unsigned number, Wire wire, const std::string& bytes) {
  std::string encoded = varint(number << 3U | static_cast<unsigned>(wire));
  if (wire == Wire::delimited) encoded += varint(bytes.size());
  return encoded += bytes;
}

/// CRC-32C, masked as TFRecord files have it.
std::string checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return little_endian<std::uint32_t>(std::rotr<std::uint32_t>(crc.checksum(), 15) + 0xa282ead8);
}

// The numbers of the fields of Event, Summary and Summary.Value.
constexpr unsigned event_time = 1;
constexpr unsigned event_step = 2;
constexpr unsigned event_file_version = 3;
constexpr unsigned event_summary = 5;
constexpr unsigned summary_value = 1;
constexpr unsigned value_tag = 1;
constexpr unsigned value_scalar = 2;

std::string record(const std::string& fields) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string event =
      field(event_time, Wire::fixed64, little_endian(std::bit_cast<std::uint64_t>(now.count()))) + fields;
  const std::string length = little_endian<std::uint64_t>(event.size());
  return length + checksum(length) + event + checksum(event);
}

}  // namespace

std::string event_log_header() { return record(field(event_file_version, Wire::delimited, "brain.Event:2")); }

std::string scalars_event(Index step, std::span<const TaggedScalar> scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    const std::string bits = little_endian(std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    summary += field(summary_value, Wire::delimited,
                     field(value_tag, Wire::delimited, tag) + field(value_scalar, Wire::fixed32, bits));
  }
  return record(field(event_step, Wire::varint, varint(step)) +
                field(event_summary, Wire::delimited, summary));
}

}  // namespace lamina
