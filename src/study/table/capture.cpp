#include "study/table/capture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/words.hpp"
#include "saltus/base/error.hpp"
#include "study/table/numeral.hpp"
#include "study/table/rows.hpp"

namespace saltus::study {
namespace {

using Names = std::vector<std::string>;

// All three begin with a frame's number and one more column.
constexpr std::size_t first_marker = 2;

// "Subject:tip" is "tip", unless another subject has one too.
void drop_subjects(Names& names) {
  const auto bare = [](const std::string& name) { return name.substr(name.rfind(':') + 1); };
  std::multiset<std::string> all;
  for (const std::string& name : names) all.insert(bare(name));
  for (std::string& name : names) {
    if (all.count(bare(name)) == 1) name = bare(name);
  }
}

class Export {
 public:
  Export(std::string_view text, const std::string& file) : file_(file) {
    for (std::size_t at = 0; at < text.size(); at += lines_.back().size() + 1) {
      lines_.push_back(first_line(text.substr(at)));
    }
  }

  std::optional<std::string> flatten() {
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      if (fold(lines_[line].substr(0, 7)).find("frame") == std::string::npos) continue;
      for (const char separator : {'\t', ',', ';'}) {
        separator_ = separator;
        const std::string first = fold(row(line).cell(0));
        const std::string second = fold(row(line).cell(1));
        if (first == "frame#" && second == "time" && fold(row(line + 1).cell(2)) == "x1") {
          return table(line + 2, names(row(line), row(line + 1)));
        }
        if (first != "frame") continue;
        if (second == "sub frame" && fold(row(line - 3).cell(0)) == "trajectories") {
          return nexus(line);
        }
        if (second.starts_with("time") && fold(row(line).cell(2)) == "x") return motive(line);
      }
    }
    return std::nullopt;
  }

 private:
  // Empty beyond either end of the file.
  Row row(std::size_t line) const {
    return line < lines_.size() ? split_row(lines_[line], separator_) : Row{};
  }

  // A marker's name stands over its first column, or over each.
  static Names names(const Row& markers, const Row& axes) {
    Names found(axes.filled());
    std::string marker;
    for (std::size_t i = first_marker; i < found.size(); ++i) {
      const std::string axis = fold(axes.cell(i)).substr(0, 1);
      if (axis == "x" || !markers.cell(i).empty()) marker = markers.cell(i);
      if (!marker.empty() && (axis == "x" || axis == "y" || axis == "z")) {
        found[i].assign(marker).append(".").append(axis);
      }
    }
    return found;
  }

  // The header takes the line before `data`, and `time` is its second column.
  std::string header(std::size_t data, Names columns) const {
    drop_subjects(columns);
    std::string text(data - 1, '\n');
    text += fmt::format("frame{}time", separator_);
    for (std::size_t i = first_marker; i < columns.size(); ++i) {
      text += {separator_, '"'};
      for (const char c : columns[i].empty() ? "-" : columns[i]) text.append(c == '"' ? 2 : 1, c);
      text += '"';
    }
    return text + '\n';
  }

  std::string table(std::size_t data, const Names& columns) const {
    std::string text = header(data, columns);
    for (std::size_t line = data; line < lines_.size(); ++line) (text += lines_[line]) += '\n';
    return text;
  }

  std::optional<std::string> motive(std::size_t axes) const {
    const auto labelled = [&](std::string_view label) {
      for (std::size_t line = axes; line-- > 0;) {
        Row found = row(line);
        if (fold(found.cell(0)) == label || fold(found.cell(1)) == label) return found;
      }
      return Row{};
    };
    const Row markers = labelled("name");
    const Row types = labelled("type");
    const Row quantities = row(axes - 1);
    if (markers.cells.empty() || types.cells.empty()) return std::nullopt;
    Names columns = names(markers, row(axes));
    for (std::size_t i = first_marker; i < columns.size(); ++i) {
      // A rigid body's markers come twice: as seen, and where a rigid body would have them.
      if (fold(types.cell(i)) != "marker" || fold(quantities.cell(i)) != "position")
        columns[i].clear();
    }
    return table(axes + 1, columns);
  }

  // It has no times, but a rate above the names. Its frames count from 1.
  std::string nexus(std::size_t axes) const {
    const auto rate = read_numeral(row(axes - 2).cell(0)).with_point;
    if (!rate || *rate <= 0) {
      throw InputError({file_, static_cast<int>(axes) - 1},
                       "the frame rate is missing; write it here in Hz, such as 100");
    }
    Names columns = names(row(axes - 1), row(axes));
    // Velocities and accelerations follow the positions, as X' and X''.
    const Row header_row = row(axes);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (header_row.cell(i).size() > 1) columns[i].clear();
    }
    const std::size_t data = axes + (row(axes + 1).cell(0).empty() ? 2 : 1);
    std::string text = header(data, columns);
    for (std::size_t line = data; line < lines_.size(); ++line) {
      const Row cells = row(line);
      // Another section has a title, a rate, names and a header.
      if (fold(row(line + 3).cell(1)) == "sub frame") break;
      if (cells.filled() > 0) {
        const auto frame = read_numeral(cells.cell(0)).with_point;
        if (!frame) {
          throw InputError({file_, static_cast<int>(line) + 1},
                           quote(cells.cell(0)) + " is not a frame's number; correct it");
        }
        // In picoseconds, since the other cells may have either decimal mark.
        text += fmt::format("{}{}{:.0f}e-12", *frame, separator_, 1e12 * (*frame - 1) / *rate);
        const std::size_t rest = lines_[line].find(separator_, lines_[line].find(separator_) + 1);
        if (rest != std::string_view::npos) text += lines_[line].substr(rest);
      }
      text += '\n';
    }
    return text;
  }

  const std::string& file_;
  std::vector<std::string_view> lines_;
  char separator_ = ',';
};

}  // namespace

std::optional<std::string> flatten_capture(std::string_view text, const std::string& file) {
  return Export(text, file).flatten();
}

}  // namespace saltus::study
