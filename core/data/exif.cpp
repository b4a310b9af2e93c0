#include "data/exif.hpp"

#include <memory>
#include <string>

#include <libexif/exif-data.h>

namespace lamina {

std::optional<int> exif_orientation(std::span<const std::uint8_t> block) {
  if (block.empty()) return {};
  const std::string signature("Exif\0\0", 6);
  std::string bytes(block.begin(), block.end());
  if (!bytes.starts_with(signature)) bytes.insert(0, signature);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()),
      exif_data_unref);
  if (!exif) return {};
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation <= 8 ? orientation : 1;
}

}  // namespace lamina
