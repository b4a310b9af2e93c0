#include "fragment/picks.hpp"

#include <algorithm>
#include <numeric>

#include "fragment/bounds.hpp"

namespace lamina::gles {

Picks::Picks(const Tensor& whole) : sources_{whole}, picks_(whole.geometry.size()) {
  for (int element = 0; Pick & pick : picks_) pick = {0, element++};
}

Picks::Picks(const Node& copy, std::span<const Picks> inputs)
    : picks_(copy.outputs[0].size()), fill_(copy.as<Copy>()->fill) {
  std::vector<int> firsts;
  for (const Picks& input : inputs) {
    firsts.push_back(static_cast<int>(sources_.size()));
    sources_.insert(sources_.end(), input.sources_.begin(), input.sources_.end());
  }
  for (const CopyRegion& region : copy.as<Copy>()->regions)
    copy_region(region, copy, inputs[region.input], firsts[region.input]);

  // Chains of slices and concatenations would otherwise double the sources at each link.
  std::vector<Tensor> read;
  std::vector<int> places(sources_.size(), -1);
  for (Pick& pick : picks_) {
    has_fill_ = has_fill_ || pick.source < 0;
    if (pick.source < 0) continue;
    if (places[pick.source] < 0) {
      places[pick.source] = static_cast<int>(read.size());
      read.push_back(sources_[pick.source]);
    }
    pick.source = places[pick.source];
  }
  if (!read.empty()) sources_ = std::move(read);
}

void Picks::copy_region(const CopyRegion& region, const Node& copy, const Picks& input, int first_source) {
  const Value& source = copy.inputs[region.input];
  const Value& target = copy.outputs[0];
  const Shape source_strides = strides(source);
  const Shape target_strides = strides(target);
  const auto nest = [&](const auto& inner, std::size_t depth, Index from, Index to) -> void {
    if (depth == region.loops.size()) {
      picks_[to] = {input.picks_[from].source + first_source, input.picks_[from].element};
      return;
    }
    const CopyLoop& loop = region.loops[depth];
    for (Index turn = 0; turn < loop.extent; ++turn) {
      inner(inner, depth + 1, from + turn * loop.source_step * source_strides[loop.source_axis],
            to + turn * loop.target_step * target_strides[loop.target_axis]);
    }
  };
  nest(nest, 0, element_offset(source, region.source_origin), element_offset(target, region.target_origin));
}

Extremes Picks::bounds() const {
  Extremes bounds = has_fill_ ? Extremes{fill_, fill_} : sources_[0].bounds;
  for (const Tensor& source : sources_) bounds = joined(bounds, source.bounds);
  return bounds;
}

std::optional<Codec> Picks::common_codec() const {
  const Codec codec = sources_[0].planes[0].sheet->codec;
  const auto differs = [&](const Plane& plane) {
    return plane.sheet->measured || plane.sheet->codec != codec;
  };
  for (const Tensor& source : sources_) {
    if (has_fill_ || std::ranges::any_of(source.planes, differs)) return {};
  }
  return codec;
}

std::vector<Picks::Lane> Picks::channel_sources(const Geometry& geometry) const {
  if (has_fill_) return {};
  const Index area = geometry.cell.area();
  std::vector<Lane> found;
  for (Index channel = 0; channel < geometry.channels; ++channel) {
    const Pick first = picks_[channel * area];
    const Tensor& source = sources_[first.source];
    const Geometry& own = source.geometry;
    if (own.samples != geometry.samples || own.cell != geometry.cell || first.element % area != 0) return {};
    for (Index at = 0; at < geometry.samples * area; ++at) {
      const Index sample = at / area;
      const Pick pick = picks_[(sample * geometry.channels + channel) * area + at % area];
      if (pick.source != first.source ||
          pick.element != first.element + sample * own.channels * area + at % area)
        return {};
    }
    found.push_back({source.planes[first.element / area / lanes], first.element / area % lanes});
  }
  return found;
}

std::optional<Tensor> Picks::view(const Geometry& geometry) const {
  const std::vector<Lane> channels = channel_sources(geometry);
  if (channels.empty()) return {};
  Tensor tensor{geometry, {}, bounds()};
  for (Index channel = 0; const auto& [plane, lane] : channels) {
    if (channel % lanes == 0) tensor.planes.push_back(plane);
    if (plane != tensor.planes.back() || lane != channel++ % lanes) return {};
  }
  return tensor;
}

std::vector<Term> Picks::listed_terms(Script& script, const Geometry& geometry, Index plane) const {
  const Point size = geometry.plane_size();
  std::vector<Term> terms;
  const auto table_for = [&](Sheet* sheet) {
    const auto found =
        std::ranges::find_if(terms, [&](const Term& term) { return term.plane.sheet == sheet; });
    if (found != terms.end()) return found->table;
    return terms.emplace_back(Term{{sheet}, size, lane_weights(1), script.new_table(size * Point{2, 2})})
        .table;
  };
  geometry.for_each_in(plane, [&](Index element, Point texel, Index lane) {
    const Point entry = texel + part_place(lane) * size;
    const Pick pick = picks_[element];
    if (pick.source < 0) {
      table_for(sources_[0].planes[0].sheet)->set_entry(entry, 1, 0);
      return;
    }
    const Geometry& own = sources_[pick.source].geometry;
    const Index position = pick.element % own.cell.area();
    const Index channel = pick.element / own.cell.area() % own.channels;
    const Plane& from = sources_[pick.source].planes[channel / lanes];
    const Point at = from.origin + own.cell_of(pick.element / own.cell.area() / own.channels) +
                     Point{position % own.cell.x, position / own.cell.x};
    table_for(from.sheet)->set_entry(entry, at.x * lanes + channel % lanes, at.y + 1);
  });
  return terms;
}

void Picks::draw(Script& script, const Tensor& result) const {
  const Geometry& geometry = result.geometry;
  const std::vector<Lane> channels = channel_sources(geometry);
  if (channels.empty()) {
    const auto terms = [&](Index plane) { return listed_terms(script, geometry, plane); };
    draw_tensor(script, {.reach = Reach::picked, .fill = fill_, .terms = terms}, {}, result);
    return;
  }
  const auto terms = [&](Index plane) {
    std::vector<Term> found;
    for (Index to = 0; to < std::min(lanes, geometry.channels - plane * lanes); ++to) {
      const Lane& from = channels[plane * lanes + to];
      auto term = std::ranges::find(found, from.plane, &Term::plane);
      if (term == found.end())
        term = found.insert(term, {from.plane, {}, std::vector<Number>(lanes * lanes)});
      term->weights[from.lane * lanes + to] = {1};
    }
    return found;
  };
  draw_tensor(script, {.mix = Mix::matrix, .source_cell = geometry.cell, .terms = terms}, {}, result);
}

}  // namespace lamina::gles
