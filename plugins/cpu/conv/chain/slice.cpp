#include "conv/chain/slice.hpp"

namespace lamina::cpu {
namespace {

Range channels_of(Range groups, const Shape& shape, const Conv& conv) {
  const Index in_group = shape[1] / conv.groups;
  return {groups.begin * in_group, groups.end * in_group};
}

}  // namespace

Slice::Slice(const Context& context, Range groups, WorkspaceLayout& layout, std::array<Index, 3>& packed)
    : reader_(context.reader),
      writer_(context.writer),
      division_(context.division),
      wide_(context.block->depthwise.conv.data.shape),
      filtered_(context.block->depthwise.conv.result_shape),
      filter_(context.block->depthwise.conv, groups.size(), context.device->simd()),
      filters_at_(packed),
      bands_(division_.bands) {
  const Block& block = *context.block;
  const ConvProblem& depthwise = block.depthwise.conv;
  const Range wide = channels_of(groups, depthwise.data.shape, depthwise.conv);
  const Range filtered = channels_of(groups, depthwise.result_shape, depthwise.conv);
  wide_.channels = wide.size();
  filtered_.channels = filtered.size();
  first_weight_ = groups.begin * depthwise.weights.size() / depthwise.conv.groups;
  packed[filtering] += filter_.filter_floats();
  for (Band& band : bands_) band.rows.reserve(filter_.most_rows() + line_floats);
  plan_ring();
  reads_in_place_ =
      reader_->is_bare() && (block.expand ? block.expand->is_pointwise() : filter_.needs_no_padding());

  const InstructionSet set = context.device->simd().set;
  const Index inputs = reader_->extents().channels;
  const Index outputs = writer_->extents().channels;
  const Index made_together = division_.rows_together * filtered_.width();
  // Folded pixels may be written past the end of a row.
  filtered_pixels_ = round_up(made_together + filter_.pixels_together() + line_floats, line_floats);
  Index scratch = filtered_pixels_ * outputs;
  if (block.expand) {
    expand_ = std::make_unique<DenseFilter>(block.first(), Range{0, inputs}, wide, ring_rows_, set);
    packed[expansion] += expand_->filter_floats();
    expanded_ = std::make_unique<InnerTensor>(*context.chain, *block.expand, wide,
                                              division_.bands * ring_pixels_, layout, *context.device);
    if (!reads_in_place_)
      scratch = std::max(
          scratch, expand_->data_rows({0, ring_rows_}).size() * expand_->data_columns().size() * inputs);
  }
  ring_at_ = expanded_ ? expanded_->place() : layout.reserve(division_.bands * ring_pixels_ * wide_.channels);
  if (block.project) {
    project_ = std::make_unique<DenseFilter>(block.last(), filtered, Range{0, outputs},
                                             division_.rows_together, set);
    packed[projection] += project_->filter_floats();
    filtered_rows_ =
        std::make_unique<InnerTensor>(*context.chain, block.depthwise, filtered,
                                      division_.bands * filtered_pixels_, layout, *context.device);
  }
  for (Band& band : bands_) band.scratch_at = layout.reserve(scratch);
}

void Slice::plan_ring() {
  const Index stride = filter_.axis(1).data_stride;
  const Range read = filter_.data_columns({0, filtered_.width()});
  ring_columns_ = {read.begin, std::max(read.end, wide_.width())};
  ring_rows_ =
      std::min((division_.rows_together - 1) * stride + std::max(filter_.reach(1), stride), wide_.height());
  ring_pixels_ = round_up(ring_rows_ * ring_columns_.size() + line_floats, line_floats);
  for (Index row = 0; row < 2 * ring_rows_; ++row) {
    for (Index x = 0; x < wide_.width(); ++x)
      ring_offsets_.push_back((ring_pixel(0, row) + x - ring_columns_.begin) * wide_.channels);
  }
}

void Slice::pack(Stage stage, const float* weights, float* filters) const {
  filters += filters_at_[stage];
  if (stage == filtering) {
    filter_.pack(weights + first_weight_, filters);
  } else {
    (stage == expansion ? expand_ : project_)->pack(weights, filters);
  }
}

void Slice::begin(const Arguments& arguments) {
  if (expanded_) expanded_->begin(arguments);
  if (filtered_rows_) filtered_rows_->begin(arguments);
}

void Slice::run(Index worker, const BlockFilters& filters, float* workspace, float* partial_sums) {
  Pass pass{.worker = worker,
            .band = worker / division_.slices,
            .workspace = workspace,
            .partial_sums = partial_sums};
  std::ranges::transform(filters, filters_at_, pass.filters.begin(), std::plus{});
  if (expand_) clear_padding(pass);
  const Index height = filtered_.height();
  const Range own = Range{0, filtered_.images * height}.share(pass.band, division_.bands);
  for (pass.image = own.begin / height; pass.image * height < own.end; ++pass.image) {
    const Index end = std::min(own.end - pass.image * height, height);
    Index filled = 0;
    for (Index y = std::max<Index>(own.begin - pass.image * height, 0); y < end;
         y += division_.rows_together) {
      const Range rows{y, std::min(y + division_.rows_together, end)};
      const Range under = filter_.data_rows(rows);
      const Range missing{std::max(filled, under.begin), under.end};
      if (missing.size() > 0) fill_ring(pass, missing);
      filled = under.end;
      filter(pass, rows);
      if (project_) project(pass, rows);
    }
  }
}

void Slice::clear_padding(const Pass& pass) const {
  const Index channels = wide_.channels;
  for (Index row = 0; row < ring_rows_; ++row) {
    float* origin = ring_row(pass, row) - ring_columns_.begin * channels;
    std::fill(ring_row(pass, row), origin, 0.F);
    std::fill(origin + wide_.width() * channels, origin + ring_columns_.end * channels, 0.F);
  }
}

void Slice::fill_ring(const Pass& pass, Range rows) const {
  if (expand_) {
    expand(pass, rows);
    return;
  }
  for (Index y = rows.begin; y < rows.end && !reads_in_place_; ++y)
    reader_->read_padded(pass.worker, pass.image, 0, y, ring_columns_, ring_row(pass, y));
}

void Slice::expand(const Pass& pass, Range rows) const {
  const float* data = scratch(pass);
  if (reads_in_place_) {
    data = reader_->in_place() + wide_.row_start(pass.image, 0, rows.begin) * reader_->extents().channels;
  } else {
    const Range lines = expand_->data_rows(rows);
    const Range columns = expand_->data_columns();
    for (Index y = lines.begin; y < lines.end; ++y) {
      reader_->read_padded(pass.worker, pass.image, 0, y, columns,
                           scratch(pass) + (y - lines.begin) * columns.size() * reader_->extents().channels);
    }
  }
  Writer& writer = expanded_->writer();
  expand_->multiply(pass.filters[expansion], data, rows.size(),
                    {.pixels = ring_row(pass, 0),
                     .offsets = &ring_offsets_[rows.begin % ring_rows_ * wide_.width()],
                     .epilogue = writer.epilogue(),
                     .first_element = ring_pixel(pass.band, 0) * wide_.channels});
  for (Index y = rows.begin; y < rows.end && writer.epilogue() == nullptr; ++y) {
    const Index first = ring_pixel(pass.band, y) - ring_columns_.begin;
    writer.write(pass.band, {first, first + wide_.width()},
                 pass.workspace + ring_at_ + first * wide_.channels);
  }
}

const float* Slice::wide_row(const Pass& pass, Index row) const {
  if (expand_ || !reads_in_place_) return ring_row(pass, row);
  return reader_->in_place() + (wide_.row_start(pass.image, 0, row) + ring_columns_.begin) * wide_.channels;
}

void Slice::filter(const Pass& pass, Range rows) {
  Writer& writer = project_ ? filtered_rows_->writer() : *writer_;
  const Epilogue* epilogue = filter_.takes(writer.epilogue()) ? writer.epilogue() : nullptr;
  const Index first = project_ ? pass.band * filtered_pixels_ : pixels_of(filtered_, pass, rows).begin;
  float* result = project_ ? filtered_data(pass) : scratch(pass);
  std::vector<FilterRow>& window = bands_[pass.band].rows;
  for (Index y = rows.begin; y < rows.end; ++y) {
    const Index done = (y - rows.begin) * filtered_.width();
    filter_.find_rows(0, y, window, [&](Index /*z*/, Index row) { return wide_row(pass, row); });
    filter_.slide(window, {0, filtered_.width()}, pass.filters[filtering],
                  {result + done * filtered_.channels, epilogue, (first + done) * filtered_.channels});
  }
  if (epilogue == nullptr) writer.write(pass.band, {first, first + rows.size() * filtered_.width()}, result);
}

void Slice::project(const Pass& pass, Range rows) const {
  const Range pixels = pixels_of(filtered_, pass, rows);
  const Index first_element = pixels.begin * writer_->extents().channels;
  const bool whole = pass.partial_sums == nullptr;
  const Epilogue* epilogue = whole ? writer_->epilogue() : nullptr;
  project_->multiply(pass.filters[projection], filtered_data(pass), rows.size(),
                     {.pixels = whole ? scratch(pass) : pass.partial_sums + first_element,
                      .epilogue = epilogue,
                      .first_element = first_element});
  if (whole && epilogue == nullptr) writer_->write(pass.band, pixels, scratch(pass));
}

}  // namespace lamina::cpu
