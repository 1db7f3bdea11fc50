#include "modelica/library/table_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <fstream>

#include "base/suggest.hpp"
#include "base/text_file.hpp"
#include "base/words.hpp"
#include "saltus/base/error.hpp"

namespace saltus::modelica {
namespace {

std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view part = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

// Runs of separators count as one.
std::vector<std::string_view> split_fields(std::string_view line, std::string_view separators) {
  std::vector<std::string_view> fields;
  while (!line.empty()) {
    if (const auto part = trim(take_until(line, separators)); !part.empty()) fields.push_back(part);
  }
  return fields;
}

template <class T>
bool parse_whole(std::string_view text, T& value) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && stop == text.data() + text.size();
}

double read_entry(std::string_view text, const Location& where, std::string_view remedy) {
  double value = 0;
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  if (!parse_whole(text.substr(has_plus ? 1 : 0), value) || !std::isfinite(value)) {
    throw InputError(where, fmt::format("{} is not a finite number; {}", quote(text), remedy));
  }
  return value;
}

[[noreturn]] void refuse_matrix(const std::string& file, const std::string& name,
                                const std::vector<std::string>& names) {
  throw InputError({file}, fmt::format("there is no table {} here; {}", quote(name),
                                       names.empty() ? "add it" : suggest_name(name, names)));
}

Matrix read_csv(std::string_view text, Location where, const MatrixRequest& request) {
  if (request.delimiter.size() != 1) {
    throw InputError(where, fmt::format("the table's delimiter {} is not one character; correct it",
                                        quote(request.delimiter)));
  }
  Matrix matrix;
  while (!text.empty()) {
    std::string_view line = take_until(text, "\n");
    if (++where.line <= request.header_lines ||
        line.find_first_not_of(request.delimiter + " \t\r") == std::string_view::npos)
      continue;
    std::vector<std::string_view> cells;
    if (request.delimiter == " ") {
      cells = split_fields(line, " \t");
    } else {
      while (!trim(line).empty()) cells.push_back(trim(take_until(line, request.delimiter)));
    }
    for (std::string_view cell : cells) {
      if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')) {
        cell = cell.substr(1, cell.size() - 2);
      }
      matrix.values.push_back(read_entry(
          cell, where,
          "write decimals with a point, and check the table's delimiter and nHeaderLines"));
    }
    if (matrix.rows++ == 0) matrix.columns = cells.size();
    if (cells.size() != matrix.columns) {
      throw InputError(where, fmt::format("this row has {} numbers, and the first has {}; give all "
                                          "rows the same length",
                                          cells.size(), matrix.columns));
    }
  }
  if (matrix.rows == 0) throw InputError({where.file}, "there are no rows of numbers; add some");
  return matrix;
}

// "#1", then any number of "double NAME(ROWS, COLUMNS)", each followed by its numbers.
Matrix read_text_format(std::string_view text, Location where, const std::string& name) {
  if (!text.starts_with("#1")) {
    throw InputError({where.file, 1},
                     "a file of tables must begin with #1; add that line, or give a file with "
                     "plain rows the extension .csv");
  }
  Matrix matrix;
  std::vector<std::string> names;
  int heading = 0;  // The line of the wanted one.
  while (!text.empty()) {
    ++where.line;
    std::string_view line = take_until(text, "\n");
    line = trim(take_until(line, "#"));
    if (line.starts_with("double") || line.starts_with("float")) {
      if (heading > 0) break;
      const std::vector<std::string_view> words = split_fields(line, " \t(,)");
      if (words.size() != 4 || !parse_whole(words[2], matrix.rows) ||
          !parse_whole(words[3], matrix.columns) || std::min(matrix.rows, matrix.columns) == 0) {
        throw InputError(where, "this does not declare a table; write double NAME(ROWS, COLUMNS)");
      }
      if (names.emplace_back(words[1]) == name) heading = where.line;
    } else if (heading > 0) {
      for (const std::string_view field : split_fields(line, " \t,;")) {
        matrix.values.push_back(read_entry(field, where, "correct it, or put # before a comment"));
      }
    }
  }
  if (heading == 0) refuse_matrix(where.file, name, names);
  const std::size_t count = matrix.values.size();
  if (count / matrix.columns != matrix.rows || count % matrix.columns != 0) {
    throw InputError({where.file, heading},
                     fmt::format("{} is declared as {} by {}, but {} numbers follow; correct the "
                                 "size, and write decimals with a point",
                                 quote(name), matrix.rows, matrix.columns, count));
  }
  return matrix;
}

template <class T>
T read_binary(std::istream& stream, bool swapped) {
  std::array<char, sizeof(T)> bytes{};
  stream.read(bytes.data(), bytes.size());
  if (swapped) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

struct MatType {
  std::size_t size;
  double (*read)(std::istream&, bool);
};

template <class T>
constexpr MatType mat_type = {sizeof(T), [](std::istream& stream, bool swapped) {
                                return static_cast<double>(read_binary<T>(stream, swapped));
                              }};

// Each matrix has five integers (type, rows, columns, whether complex, length of the name), its
// name, and its columns. The type's decimal digits give the byte order, 0, the precision, and 0
// for numbers.
Matrix read_mat(const std::filesystem::path& file, const std::string& wanted) {
  constexpr std::array types = {mat_type<double>,        mat_type<float>,
                                mat_type<std::int32_t>,  mat_type<std::int16_t>,
                                mat_type<std::uint16_t>, mat_type<std::uint8_t>};
  const auto refuse = [&](std::string_view cause) {
    return InputError({file.string()}, fmt::format("{}; save it with -v4, or as text", cause));
  };
  std::ifstream stream(file, std::ios::binary);
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  std::vector<std::string> names;
  while (stream.peek() != EOF) {
    const std::streamoff begin = stream.tellg();
    std::uint32_t type = read_binary<std::uint32_t>(stream, false);
    const bool swapped = type >= 1000;
    stream.seekg(begin);
    std::array<std::uint32_t, 5> head{};
    for (std::uint32_t& word : head) word = read_binary<std::uint32_t>(stream, swapped);
    type = head[0] - (swapped ? 1000 : 0);
    if (!stream || type / 10 >= types.size()) throw refuse("this is no MAT file of version 4");
    const auto [width, read] = types[type / 10];
    const std::uintmax_t count = std::uintmax_t{head[1]} * head[2];
    const std::uintmax_t parts = head[3] != 0 ? 2 : 1;
    const std::uintmax_t left = size - static_cast<std::uintmax_t>(stream.tellg());
    if (head[4] > left || count > (left - head[4]) / width / parts) {
      throw refuse("this file is cut short");
    }
    std::string name(head[4], '\0');
    stream.read(name.data(), head[4]);
    if (names.emplace_back(name.substr(0, name.find('\0'))) != wanted) {
      stream.seekg(static_cast<std::streamoff>(count * width * parts), std::ios::cur);
      continue;
    }
    Matrix matrix{head[1], head[2], std::vector<double>(count)};
    for (std::size_t k = 0; k < count; ++k) {
      matrix.values[k % matrix.rows * matrix.columns + k / matrix.rows] = read(stream, swapped);
    }
    if (type % 10 != 0 || parts > 1 || count == 0 ||
        !std::ranges::all_of(matrix.values, [](double x) { return std::isfinite(x); })) {
      throw InputError({file.string()},
                       quote(wanted) + " is not a full matrix of finite real numbers; give one");
    }
    return matrix;
  }
  refuse_matrix(file.string(), wanted, names);
}

}  // namespace

Matrix read_matrix(const std::filesystem::path& file, const MatrixRequest& request) {
  const std::string extension = fold(file.extension().string());
  if (extension == ".mat") return read_mat(file, request.name);
  const std::string text = read_text_file(file);
  return extension == ".csv" ? read_csv(text, {file.string()}, request)
                             : read_text_format(text, {file.string()}, request.name);
}

}  // namespace saltus::modelica
