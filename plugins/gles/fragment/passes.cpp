#include "fragment/passes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "source/printer.hpp"

namespace lamina::gles {
namespace {

/// The uniforms that every pass has, and the sampler that reads the sum so far.
constexpr Budget overhead{1, 7, 4};
/// A sampler, with the two vectors that describe its sheet.
constexpr Budget sheet_cost{1, 2, 0};
constexpr Index operand_uniforms = sheet_cost.uniforms + 1;

Number number(Index whole) { return {static_cast<float>(whole)}; }

bool share_sheets(const Term& a, const Term& b) {
  return a.plane.sheet == b.plane.sheet && a.table == b.table;
}

Index fetches_of(const Term& term, Reach reach) {
  const Index parts = parts_of(term.plane.sheet->codec.format);
  if (reach == Reach::picked) return lanes * (parts + 1);
  return reach == Reach::listed ? parts + 2 : parts;
}

Budget cost_of(const Formula& formula) {
  Budget cost;
  for (const Operand& operand : formula.operands) {
    if (operand.tensor != nullptr) cost = cost + Budget{1, operand_uniforms, parts_of(Format::wide)};
    if (operand.input >= 0) ++cost.uniforms;
  }
  return cost;
}

/// Cuts the terms into passes, from the last, which has the formula to pay for and may have room for none.
std::vector<std::span<const Term>> cut(std::span<const Term> terms, Reach reach, Budget spent, Budget limit) {
  std::vector<std::span<const Term>> batches;
  std::size_t end = terms.size();
  for (std::size_t at = end; at > 0;) {
    const Term& term = terms[at - 1];
    spent = spent + Budget{0, 1 + std::ssize(term.weights) / lanes, fetches_of(term, reach)};
    if (at == end || !share_sheets(term, terms[at]))
      spent = spent + (term.table != nullptr ? sheet_cost + sheet_cost : sheet_cost);
    if (spent.within(limit) || (at == end && !batches.empty())) {
      --at;
      continue;
    }
    batches.push_back(terms.subspan(at, end - at));
    end = at;
    spent = overhead;
  }
  batches.push_back(terms.first(end));
  std::ranges::reverse(batches);
  return batches;
}

/// Writes one pass. Sizes and weights are uniforms, so that many passes share a text.
class PassWriter {
 public:
  PassWriter(const Sum& sum, const Geometry& geometry, Index plane, const Plane& target)
      : sum_(sum), geometry_(geometry), plane_(plane), pass_{.target = target} {
    const Codec& codec = target.sheet->codec;
    add_vector(geometry.cell, sum.stride);
    add_vector(sum.source_cell, {plane * lanes, geometry.channels});
    add({{codec.step}, {codec.low}, number(geometry.columns()), {sum.fill}});
    body_ = fmt::format(
        "  vec2 texel = floor(spot);\n"
        "  vec2 cell = floor((texel + 0.5) / u[0].xy);\n"
        "  vec2 at = texel - cell * u[0].xy;\n"
        "  vec2 corner = cell * u[1].xy;\n"
        "  vec4 sum = {};\n",
        sum.mix == Mix::largest ? "LOWEST" : "vec4(0.0)");
  }

  void resume(const Plane& partial) {
    body_ += fmt::format("  sum = {};\n", load(*partial.sheet, "texel"));
    pass_.fetches += parts_of(Format::wide);
  }

  void add_terms(std::span<const Term> terms) {
    while (!terms.empty()) {
      const auto other =
          std::ranges::find_if(terms, [&](const Term& term) { return !share_sheets(term, terms[0]); });
      add_loop({terms.begin(), other});
      terms = {other, terms.end()};
    }
  }

  void conclude(const Formula& formula) {
    if (sum_.folds_lanes) {
      body_ += sum_.mix == Mix::largest ? "  sum = vec4(max(max(sum.x, sum.y), max(sum.z, sum.w)));\n"
                                        : "  sum = vec4(dot(sum, vec4(1.0)));\n";
    }
    if (formula.map != nullptr) {
      const gpu::Printed printed = gpu::print_program(
          *formula.map, [&](const Instruction& leaf) { return print_leaf(formula, leaf); });
      body_ += fmt::format("{}  sum = {};\n", printed.statements, printed.results[formula.result]);
    }
    // Lanes past the last channel must stay finite, since readers multiply them by zero.
    body_ += "  sum = choose(lessThan(u[1].z + LANES, u[1].wwww), sum, vec4(0.0));\n";
  }

  Pass finish() && {
    for (std::size_t unit = 0; unit < pass_.sheets.size(); ++unit)
      pass_.text += fmt::format("uniform sampler2D sheet{};\n", unit);
    pass_.text += fmt::format(
        "uniform vec4 u[{}];\nuniform vec2 part;\nvoid main() {{\n{}  gl_FragColor = store_{}(sum, u[2].xy, "
        "part);\n}}\n",
        vectors(), body_, name_of(pass_.target.sheet->codec.format));
    return std::move(pass_);
  }

 private:
  [[nodiscard]] Index vectors() const { return std::ssize(pass_.numbers) / lanes; }

  /// Both return the place of the first vector.
  Index add(const std::vector<Number>& numbers) {
    const Index first = vectors();
    pass_.numbers.insert(pass_.numbers.end(), numbers.begin(), numbers.end());
    return first;
  }
  Index add_vector(Point xy, Point zw) {
    return add({number(xy.x), number(xy.y), number(zw.x), number(zw.y)});
  }

  /// The sheet's sampler, and the place of the vectors that describe it.
  std::pair<Index, Index> bind(Sheet& sheet) {
    const Index unit = std::ranges::find(pass_.sheets, &sheet) - pass_.sheets.begin();
    if (unit == std::ssize(pass_.sheets)) {
      pass_.sheets.push_back(&sheet);
      pass_.sheet_places.push_back(lanes * add(std::vector<Number>(sheet_cost.uniforms * lanes)));
    }
    return {unit, pass_.sheet_places[unit] / lanes};
  }

  std::string load(Sheet& sheet, const std::string& where) {
    const auto [unit, place] = bind(sheet);
    return fmt::format("load_{}(sheet{}, {}, u[{}], u[{}])", name_of(sheet.codec.format), unit, where, place,
                       place + 1);
  }

  std::string entry(Sheet& table, const std::string& where) {
    const auto [unit, place] = bind(table);
    return fmt::format("load_entry(sheet{}, {}, u[{}])", unit, where, place);
  }

  /// Statements that read a term's texel into `x`.
  std::string reading(const Term& term) {
    Sheet& sheet = *term.plane.sheet;
    if (sum_.reach == Reach::offset)
      return fmt::format("    vec4 x = {};\n", load(sheet, "tap.xy + corner + at * u[0].zw + tap.zw"));
    if (sum_.reach == Reach::padded) {
      return fmt::format(
          "    vec2 wanted = at * u[0].zw + tap.zw;\n"
          "    vec2 inside = clamp(wanted, vec2(0.0), u[1].xy - 1.0);\n"
          "    vec4 x = {} * float(inside == wanted);\n",
          load(sheet, "tap.xy + corner + inside"));
    }
    if (sum_.reach == Reach::listed) {
      const std::string column = entry(*term.table, "vec2(at.x, tap.z)");
      const std::string row = entry(*term.table, "vec2(at.y, tap.w)");
      return fmt::format("    vec2 column = {};\n    vec2 row = {};\n    vec4 x = {}{};\n", column, row,
                         load(sheet, "tap.xy + corner + vec2(column.x, row.x)"),
                         sum_.mix == Mix::largest ? "" : " * (column.y / 65535.0) * (row.y / 65535.0)");
    }
    std::string text = "    vec4 x, source;\n    vec2 pick;\n    float column;\n";
    for (Index lane = 0; lane < lanes; ++lane) {
      const Point place = part_place(lane);
      const std::string pick =
          entry(*term.table, fmt::format("texel + tap.zw * vec2({}, {})", place.x, place.y));
      text += fmt::format(
          "    pick = {};\n    column = floor(pick.x / 4.0);\n    source = {};\n"
          "    x[{}] = pick.y < 0.5 ? pick.x * u[2].w : dot(source, vec4(equal(LANES + 4.0 * column, "
          "pick.xxxx)));\n",
          pick, load(sheet, "vec2(column, pick.y - 1.0)"), lane);
    }
    return text;
  }

  void add_loop(std::span<const Term> terms) {
    const std::string read = reading(terms[0]);
    const Index first = vectors();
    for (const Term& term : terms) {
      add_vector(term.plane.origin, term.tap);
      add(term.weights);
      pass_.fetches += fetches_of(term, sum_.reach);
    }
    std::string use = "sum += u[i + 1] * x";
    if (sum_.mix == Mix::matrix)
      use = "sum += u[i + 1] * x.x + u[i + 2] * x.y + u[i + 3] * x.z + u[i + 4] * x.w";
    if (sum_.mix == Mix::largest) use = "sum = max(sum, real_select(u[i + 1], x, LOWEST))";
    body_ += fmt::format("  for (int i = {}; i < {}; i += {}) {{\n    vec4 tap = u[i];\n{}    {};\n  }}\n",
                         first, vectors(), (vectors() - first) / std::ssize(terms), read, use);
  }

  std::string print_tensor(const Tensor& tensor) {
    const Geometry& own = tensor.geometry;
    const Plane& plane = tensor.planes[own.channels == 1 ? 0 : plane_];
    // An axis that is broadcast does not move the texel.
    const Index place = add_vector(plane.origin, own.samples == 1 ? Point{} : own.cell);
    const auto moves = [](Index extent, Index whole) { return extent == whole ? 1 : 0; };
    pass_.fetches += parts_of(plane.sheet->codec.format);
    return load(*plane.sheet,
                fmt::format("u[{0}].xy + cell * u[{0}].zw + at * vec2({1}, {2})", place,
                            moves(own.cell.x, geometry_.cell.x), moves(own.cell.y, geometry_.cell.y))) +
           (own.channels == 1 ? ".xxxx" : "");
  }

  std::string print_leaf(const Formula& formula, const Instruction& leaf) {
    if (leaf.opcode == Opcode::constant)
      return fmt::format("vec4({:.8e})", std::clamp(leaf.constant, -1e38F, 1e38F));
    if (leaf.opcode == Opcode::coordinate) {
      if (leaf.argument == 0) return "vec4(cell.x + cell.y * u[2].z)";
      if (leaf.argument == 1) return "u[1].z + LANES";
      return leaf.argument + 1 == std::ssize(formula.map->as<Map>()->domain) ? "at.xxxx" : "at.yyyy";
    }
    const Operand& operand = formula.operands[leaf.argument];
    if (operand.tensor != nullptr) return print_tensor(*operand.tensor);
    if (operand.input < 0) return "sum";
    std::vector<Number> numbers;
    for (Index channel = plane_ * lanes; channel < (plane_ + 1) * lanes; ++channel)
      numbers.push_back(
          {0, operand.input, operand.per_channel ? std::min(channel, geometry_.channels - 1) : 0});
    return fmt::format("u[{}]", add(numbers));
  }

  const Sum& sum_;
  Geometry geometry_;
  Index plane_;
  Pass pass_;
  std::string body_;
};

}  // namespace

std::vector<Number> lane_weights(float weight, Index count) {
  std::vector<Number> weights(lanes);
  std::fill_n(weights.begin(), std::min(count, lanes), Number{weight});
  return weights;
}

Index most_operands(const DrawLimits& limits) {
  const Budget& pass = limits.pass;
  return std::min({pass.samplers - overhead.samplers, (pass.uniforms - overhead.uniforms) / operand_uniforms,
                   (pass.fetches - overhead.fetches) / parts_of(Format::wide)});
}

void draw_tensor(Script& script, const Sum& sum, const Formula& formula, const Tensor& result) {
  const Geometry& geometry = result.geometry;
  // A pass cannot read the texture that it draws, so a long sum goes back and forth between two.
  std::vector<Plane> partials;
  const auto partial = [&](std::size_t batch) {
    if (partials.size() <= batch % 2)
      partials.push_back(
          script.new_tensor({geometry.samples, lanes, geometry.cell}, {Format::wide}).planes[0]);
    return partials[batch % 2];
  };
  for (Index plane = 0; plane < geometry.planes(); ++plane) {
    const std::vector<Term> terms = sum.terms ? sum.terms(plane) : std::vector<Term>();
    const auto batches = cut(terms, sum.reach, overhead + cost_of(formula), script.limits().pass);
    for (std::size_t batch = 0; batch < batches.size(); ++batch) {
      const bool is_last = batch + 1 == batches.size();
      PassWriter writer(sum, geometry, plane, is_last ? result.planes[plane] : partial(batch));
      if (batch > 0) writer.resume(partial(batch - 1));
      writer.add_terms(batches[batch]);
      if (is_last) writer.conclude(formula);
      script.draw(std::move(writer).finish());
    }
  }
}

}  // namespace lamina::gles
