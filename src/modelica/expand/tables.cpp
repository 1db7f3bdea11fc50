#include "modelica/expand/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/words.hpp"
#include "modelica/expand/entities.hpp"
#include "modelica/expand/splines.hpp"
#include "modelica/library/table_file.hpp"

namespace saltus::modelica::expansion {
namespace {

constexpr std::size_t absent = 0;

// Where each setting is among the constructor's inputs, which are the fields of a table's record.
// All begin with the table's name, its file's name and the matrix.
struct TableLayout {
  std::string_view prefix;
  std::size_t columns, smoothness, delimiter, start = absent, shift = absent;
};

constexpr std::array<TableLayout, 3> table_layouts = {{
    {"ModelicaStandardTables_CombiTable1D_", 3, 4, 7},
    {"ModelicaStandardTables_CombiTimeTable_", 4, 5, 10, 3, 7},
    {"ModelicaStandardTables_CombiTable2D_", absent, 3, 6},
}};

class LibraryTable {
 public:
  LibraryTable(const TableHost& host, const TableLayout& layout, std::span<const Value> fields)
      : host_(host), terms_(host.terms), layout_(layout), fields_(fields) {
    const auto has = [&](std::size_t field, std::size_t rank) {
      return field == absent || (field < fields.size() && fields[field].rank() == rank);
    };
    if (!has(layout.smoothness + 1, 0) || !has(2, 2) || !has(layout.columns, 1) ||
        !has(layout.start, 0) || !has(layout.shift, 0)) {
      terms_.fail(terms_.quoted() + " is not a table of library version 4; use that version");
    }
  }

  bool is_in_file() {
    const std::string file = text(1);
    return file != "NoName" && !trim(file).empty();
  }

  // The matrix as the other functions want it: from its file, or with its known entries folded.
  Value matrix() {
    Value result = fields_[2];
    if (is_in_file()) {
      MatrixRequest request{text(0)};
      if (layout_.delimiter + 1 < fields_.size()) {
        request.delimiter = text(layout_.delimiter);
        request.header_lines = terms_[host_.settle(fields_[layout_.delimiter + 1])].number;
      }
      const Matrix found = read_matrix(host_.find_file(text(1)), request);
      result.shape = {found.rows, found.columns};
      result.terms.resize(terms_.count(result.shape));
      std::ranges::transform(found.values, result.terms.begin(),
                             [&](double value) { return terms_.literal(value); });
    } else if (result.terms.size() > 2 * Lookup::longest_chain) {
      for (TermId& entry : result.terms) entry = host_.fold(entry);
    }
    if (std::min(result.shape[0], result.shape[1]) < (is_surface() ? 2 : 1)) {
      terms_.fail("a table has no entries; give it the matrix 'table', or a 'fileName'");
    }
    return result;
  }

  void check() {
    for (std::size_t axis = 0; axis < (is_surface() ? 2 : 1); ++axis) {
      const Grid along = grid(axis);
      const bool may_jump = is_of_time() && !along.is_cubic();
      const std::string rule =
          fmt::format("the first {} of a table must {}", axis == 0 ? "column" : "row",
                      may_jump ? "not decrease" : "increase");
      for (std::size_t i = 1; i < along.knots.size(); ++i) {
        const Number a = along.knots[i - 1], b = along.knots[i];
        const Number holds = may_jump ? if_less(b, a, 0, 1) : if_less(a, b, 1, 0);
        if (holds == 0) {
          const std::string cause =
              fmt::format("{}, but {} follows {} at its point {}; correct the table", rule,
                          b.value(), a.value(), i + 1);
          if (is_in_file()) throw InputError({host_.find_file(text(1)).string()}, cause);
          terms_.fail(cause);
        }
        if (!holds.is_plain()) {
          host_.require(terms_.apply(may_jump ? Kind::less_equal : Kind::less, term(a), term(b)),
                        rule);
        }
      }
    }
  }

  Value limit(bool upper) {
    const auto end = [&](std::size_t axis) {
      const Numbers knots = grid(axis).knots;
      return term(upper ? knots.back() : knots.front());
    };
    return is_surface() ? Value{{2}, {end(0), end(1)}} : Value::of(end(0));
  }

  TermId value(const Value& first, const Value& second) {
    const Grid along = grid(0);
    // Jumps and a signal's corners need events; the kinks of a characteristic do not.
    const bool jumps = is_of_time() || along.smoothness == Smoothness::constant ||
                       along.extrapolation == Extrapolation::periodic;
    const Override quiet(terms_.quiet, terms_.quiet || !jumps);
    const TermId u = second.terms[0];
    if (is_surface()) return term(surface(along, first.terms[0], u));
    const Value& columns = fields_[layout_.columns];
    const TermId chosen = columns.terms[position(first, columns.terms.size(), "column")];
    const Numbers values = column(position(Value::of(chosen), fields_[2].shape[1], "column"));
    if (!is_of_time()) return term(curve(along, values, u));
    const TermId shifted = terms_.apply(Kind::subtract, u, fields_[layout_.shift].terms[0]);
    const TermId begun = reaches(u, fields_[layout_.start].terms[0]);
    return terms_.choose(begun, term(curve(along, values, shifted, begun)), terms_.literal(0));
  }

 private:
  struct Piece {
    TermId index = no_term;
    Number offset;  // From its origin.
    TermId within = Terms::yes;
  };

  bool is_surface() const { return layout_.columns == absent; }
  bool is_of_time() const { return layout_.start != absent; }
  TermId term(const Number& number) { return number.term(terms_); }
  TermId reaches(TermId a, TermId b) { return terms_.apply(Kind::greater_equal, a, b); }

  std::string text(std::size_t field) {
    const TermId id = host_.settle(fields_[field]);
    terms_.require(id, {Base::string});
    return terms_.text_of(id);
  }

  std::size_t position(const Value& index, std::size_t size, std::string_view what) {
    const double number = terms_[host_.settle(index)].number;
    if (!(number >= 1 && number <= static_cast<double>(size))) {
      terms_.fail(fmt::format("a table has no {} {}; choose one from 1 to {}", what, number, size));
    }
    return static_cast<std::size_t>(number) - 1;
  }

  // These two leave out the other axis of a surface.
  Numbers column(std::size_t j) {
    Numbers result;
    const Value& matrix = fields_[2];
    for (std::size_t i = is_surface() ? 1 : 0; i < matrix.shape[0]; ++i) {
      result.emplace_back(terms_, matrix.terms[i * matrix.shape[1] + j]);
    }
    return result;
  }
  Numbers row(std::size_t i) {
    Numbers result;
    const Value& matrix = fields_[2];
    for (std::size_t j = 1; j < matrix.shape[1]; ++j) {
      result.emplace_back(terms_, matrix.terms[i * matrix.shape[1] + j]);
    }
    return result;
  }

  Grid grid(std::size_t axis) {
    return {axis == 0 ? column(0) : row(0),
            static_cast<Smoothness>(position(fields_[layout_.smoothness], 6, "smoothness")),
            static_cast<Extrapolation>(position(fields_[layout_.smoothness + 1], 4, "mode"))};
  }

  Piece locate(const Grid& grid, TermId u, TermId is_used = Terms::yes) {
    std::span<const Number> knots = grid.knots;
    if (knots.size() == 1) return {terms_.integer(0)};
    const TermId first = term(knots.front()), last = term(knots.back());
    const TermId within = terms_.both(reaches(u, first), reaches(last, u));
    if (grid.extrapolation == Extrapolation::none) {
      host_.require(terms_.either(terms_.invert(is_used), within),
                    "a table is used outside its range");
    }
    const bool repeats = grid.extrapolation == Extrapolation::periodic;
    if (repeats) {
      const Number period = knots.back() - knots.front(), x(terms_, u);
      const Number turns(terms_, terms_.call(Builtin::floor, term((x - knots.front()) / period)));
      const TermId wrapped = term(x - turns * period);
      u = is_of_time() ? wrapped : terms_.choose(within, u, wrapped);
      // Rounding must not lead out of the period, but a characteristic includes its last point.
      knots = knots.subspan(1, knots.size() - (is_of_time() ? 2 : 1));
    }
    const TermId index =
        terms_.apply(Kind::add, host_.lookup.count(knots, u), terms_.integer(repeats ? 1 : 0));
    return {index, Number(terms_, u) - host_.lookup.pick(grid.origins(), index), within};
  }

  Number evaluate(const Polynomials& polynomials, TermId index, const Number& offset) {
    Number sum;
    for (auto power = polynomials.rbegin(); power != polynomials.rend(); ++power) {
      sum = sum * offset + host_.lookup.pick(*power, index);
    }
    return sum;
  }

  Number curve(const Grid& grid, const Numbers& values, TermId u, TermId is_used = Terms::yes) {
    const Piece piece = locate(grid, u, is_used);
    return watched(evaluate(fit_curve(grid, values), piece.index, piece.offset), grid, piece);
  }

  Number surface(Grid first, TermId u, TermId v) {
    if (first.is_cubic() && first.smoothness != Smoothness::akima) {
      terms_.fail(
          "a two-dimensional table cannot have this smoothness; use LinearSegments, "
          "ConstantSegments or ContinuousDerivative");
    }
    Grid second = grid(1);
    std::vector<Numbers> values;
    for (std::size_t i = 1; i <= first.knots.size(); ++i) values.push_back(row(i));
    const Piece down = locate(first, u), across = locate(second, v);
    const TermId stride = terms_.integer(static_cast<double>(second.knots.size() + 1));
    const TermId index =
        terms_.apply(Kind::add, terms_.apply(Kind::multiply, down.index, stride), across.index);
    const auto interpolate = [&] {
      const auto polynomials = fit_surface(first, second, values);
      Number sum;
      for (auto power = polynomials.rbegin(); power != polynomials.rend(); ++power) {
        sum = sum * down.offset + evaluate(*power, index, across.offset);
      }
      return term(sum);
    };
    TermId result = interpolate();
    // Beyond either axis, the library continues constant segments as linear ones along both.
    if (first.smoothness == Smoothness::constant && first.extrapolation == Extrapolation::slope) {
      first.smoothness = second.smoothness = Smoothness::linear;
      result = terms_.choose(terms_.both(down.within, across.within), result, interpolate());
    }
    return watched(watched({terms_, result}, first, down), second, across);
  }

  // Steps end where a relation changes, and a long table has none. So it gets one that changes at
  // every knot, and chooses between two spellings of the same value.
  Number watched(const Number& value, const Grid& grid, const Piece& piece) {
    const std::size_t n = grid.knots.size();
    if (!terms_.quiet || n <= Lookup::longest_chain) return value;
    Polynomials arches;
    arches.fill(Numbers(n + 1));
    for (std::size_t k = 0; k <= n; ++k) {
      const double side = k % 2 == 0 ? 1 : -1;
      arches[1][k] = k == 0 ? -side : side;
      if (k > 0 && k < n) arches[2][k] = -side / (grid.knots[k] - grid.knots[k - 1]);
    }
    return if_less(evaluate(arches, piece.index, piece.offset), 0, value, value * 2 / 2);
  }

  const TableHost& host_;
  Terms& terms_;
  const TableLayout& layout_;
  std::span<const Value> fields_;
};

}  // namespace

std::optional<Value> call_table(const TableHost& host, std::string_view function,
                                const Class& owner, std::span<const Value> inputs) {
  Terms& terms = host.terms;
  const auto* layout = std::ranges::find_if(
      table_layouts, [&](const TableLayout& each) { return function.starts_with(each.prefix); });
  if (layout == table_layouts.end()) return std::nullopt;
  function.remove_prefix(layout->prefix.size());
  if (function == "init2" || function == "init3") {
    Value matrix = LibraryTable(host, *layout, inputs).matrix();
    std::vector<Value> fields(inputs.begin(), inputs.end());
    fields[2] = std::move(matrix);
    LibraryTable(host, *layout, fields).check();
    return Value::of(terms.record(owner, std::move(fields)));
  }
  if (inputs.empty() || std::ranges::any_of(inputs, &Value::rank) ||
      terms[inputs[0].terms[0]].form != Term::Form::record) {
    return std::nullopt;
  }
  LibraryTable table(host, *layout, terms.fields(inputs[0].terms[0]));
  if (function.starts_with("minimum")) return table.limit(false);
  if (function.starts_with("maximum")) return table.limit(true);
  // The value's own relations make the events.
  if (function == "nextTimeEvent") {
    return Value::of(terms.literal(std::numeric_limits<double>::max()));
  }
  if (function != "getValue" || inputs.size() < 3) return std::nullopt;
  return Value::of(table.value(inputs[1], inputs[2]));
}

}  // namespace saltus::modelica::expansion
