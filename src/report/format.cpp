#include "report/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace saltus::report {
namespace {

struct Character {
  std::uint32_t code = 0xFFFD;
  std::string_view bytes = "\xEF\xBF\xBD";
};

bool continues(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

Character pop_character(std::string_view& text) {
  const std::string_view rest = text;
  const auto lead = static_cast<unsigned char>(rest.front());
  text.remove_prefix(1);
  if (lead < 0x80) return {lead, rest.substr(0, 1)};

  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || rest.size() < length) return {};
  std::uint32_t code = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (!continues(rest[i])) return {};
    code = code << 6U | (static_cast<unsigned char>(rest[i]) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  if (overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  text.remove_prefix(length - 1);
  return {code, rest.substr(0, length)};
}

int decade(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)))); }

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string out;
  while (!text.empty()) out += pop_character(text).bytes;
  return out;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [code, bytes] = pop_character(text);
    if (code == '\n' || code == '\r' || code == '\t') {
      out += ' ';
    } else if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      out += fmt::format("\\x{:02x}", code);
    } else if ((code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ||
               code == 0xFFFE || code == 0xFFFF) {
      out += fmt::format("\\u{:04x}", code);
    } else {
      out += bytes;
    }
  }
  return out;
}

std::string escape_html(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      out += c;
    } else {
      out += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return out;
}

std::size_t character_count(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues));
}

std::string number(double value, int digits) {
  if (std::isnan(value)) return "nan";
  if (value == 0) return "0";
  std::string text = fmt::format("{:.{}g}", value, digits);
  const std::size_t mark = text.find('e');
  if (mark == std::string::npos) return text;
  return fmt::format("{}e{}", text.substr(0, mark), std::stoi(text.substr(mark + 1)));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

Precision::Precision(double value, double error) {
  const double size = std::max(std::abs(value), error);
  known_ = error > 1e-290 && error < 1e290 && size < 1e290 && error > 1e-11 * size;
  if (!known_) return;
  // The factor moves an error that rounds up to 100 in its last two digits to the next decade.
  last_place_ = decade(error * (100 / 99.5)) - 1;
  if (size >= 1e6 || size < 1e-3) exponent_ = decade(size);
}

std::string Precision::operator()(double value) const {
  if (!known_ || !std::isfinite(value)) return number(value, 12);
  const double steps = std::round(value / std::pow(10.0, last_place_));
  if (std::abs(steps) > 1e15) return number(value);
  const double shown = steps == 0 ? 0 : steps * std::pow(10.0, last_place_ - exponent_);
  const std::string text = fmt::format("{:.{}f}", shown, std::max(0, exponent_ - last_place_));
  return exponent_ == 0 ? text : fmt::format("{}e{}", text, exponent_);
}

std::string UniqueNames::claim(const std::string& name) {
  std::string candidate = name;
  for (int suffix = 2; !reserve(candidate); ++suffix) {
    candidate = fmt::format("{}_{}", name, suffix);
  }
  return candidate;
}

}  // namespace saltus::report
