#include "conv/chain/ring.hpp"

namespace lamina::cpu {

Ring::Ring(const Node& chain, const std::optional<ChainLink>& maker, Reader& reader, const Size& size,
           WorkspaceLayout& layout, const CpuDevice& device)
    : reader_(&reader),
      tensor_(maker ? Extents(maker->conv.result_shape) : reader.extents()),
      columns_{size.columns.begin, std::max(size.columns.end, tensor_.width())},
      rows_(std::min(size.rows, tensor_.height())),
      band_pixels_(round_up(rows_ * columns_.size() + line_floats, line_floats)),
      reads_in_place_(reader.is_bare() && (maker ? maker->is_pointwise() : !size.needs_padding)) {
  tensor_.channels = size.channels.size();
  if (!maker) {
    if (!reads_in_place_) place_ = layout.reserve(size.bands * band_pixels_ * tensor_.channels);
    return;
  }
  const Index inputs = reader.extents().channels;
  filter_ = std::make_unique<DenseFilter>(
      maker->conv, DenseFilter::Size{{0, inputs}, size.channels, rows_, size.bands}, layout, device);
  made_ =
      std::make_unique<InnerTensor>(chain, *maker, size.channels, size.bands * band_pixels_, layout, device);
  place_ = made_->place();
  offsets_.reserve(2 * rows_ * tensor_.width());
  for (Index y = 0; y < 2 * rows_; ++y) {
    for (Index x = 0; x < tensor_.width(); ++x)
      offsets_.push_back((pixel_of(0, y) + x - columns_.begin) * tensor_.channels);
  }
  const Index staged = filter_->data_rows({0, rows_}).size() * filter_->data_columns().size() * inputs;
  for (Index band = 0; band < size.bands && !reads_in_place_; ++band)
    staged_at_.push_back(layout.reserve(staged));
}

void Ring::begin(const Arguments& arguments) {
  if (made_) made_->begin(arguments);
}

void Ring::cover(Cursor& cursor, Index image, Range rows) const {
  if (filter_ && cursor.image < 0) clear_padding(cursor);
  const Range missing{std::max(cursor.image == image ? cursor.filled : 0, rows.begin), rows.end};
  cursor.image = image;
  cursor.filled = rows.end;
  if (missing.size() <= 0) return;
  if (filter_) {
    make(cursor, missing);
  } else if (!reads_in_place_) {
    for (Index y = missing.begin; y < missing.end; ++y)
      reader_->read_padded(cursor.number, image, 0, y, columns_, place_of(cursor, y));
  }
}

const float* Ring::row(const Cursor& cursor, Index y) const {
  if (filter_ || !reads_in_place_) return place_of(cursor, y);
  return reader_->in_place() + (tensor_.row_start(cursor.image, 0, y) + columns_.begin) * tensor_.channels;
}

void Ring::clear_padding(const Cursor& cursor) const {
  const Index channels = tensor_.channels;
  for (Index y = 0; y < rows_; ++y) {
    float* origin = place_of(cursor, y) - columns_.begin * channels;
    std::fill(place_of(cursor, y), origin, 0.F);
    std::fill(origin + tensor_.width() * channels, origin + columns_.end * channels, 0.F);
  }
}

const float* Ring::data_for(const Cursor& cursor, Range rows) const {
  const Index channels = reader_->extents().channels;
  if (reads_in_place_) return reader_->in_place() + tensor_.row_start(cursor.image, 0, rows.begin) * channels;
  float* staged = cursor.workspace + staged_at_[cursor.band];
  const Range lines = filter_->data_rows(rows);
  const Range columns = filter_->data_columns();
  for (Index y = lines.begin; y < lines.end; ++y) {
    reader_->read_padded(cursor.number, cursor.image, 0, y, columns,
                         staged + (y - lines.begin) * columns.size() * channels);
  }
  return staged;
}

void Ring::make(const Cursor& cursor, Range rows) const {
  Writer& writer = made_->writer();
  filter_->multiply(cursor, cursor.filters, data_for(cursor, rows), rows.size(),
                    {place_of(cursor, 0), writer.epilogue(), pixel_of(cursor.band, 0) * tensor_.channels},
                    &offsets_[rows.begin % rows_ * tensor_.width()]);
  for (Index y = rows.begin; y < rows.end && writer.epilogue() == nullptr; ++y) {
    const Index first = pixel_of(cursor.band, y) - columns_.begin;
    writer.write(cursor.band, {first, first + tensor_.width()},
                 cursor.workspace + place_ + first * tensor_.channels);
  }
}

}  // namespace lamina::cpu
