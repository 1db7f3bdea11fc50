#include "base/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace saltus {
namespace {

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = same_letter(a[i - 1], b[j - 1]) ? 0 : 1;
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + change});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view word, std::span<const std::string> known) {
  constexpr std::size_t longest_compared = 200;
  if (word.size() > longest_compared) return std::nullopt;
  std::optional<std::string> best;
  std::size_t limit = std::min(word.size(), word.size() / 3 + 2);
  for (const std::string& name : known) {
    if (name.size() >= word.size() + limit || word.size() >= name.size() + limit) continue;
    if (const std::size_t distance = edit_distance(word, name); distance < limit) {
      limit = distance;
      best = name;
    }
  }
  return best;
}

std::string suggest_name(std::string_view word, std::span<const std::string> known) {
  if (const auto name = nearest_name(word, known)) return "did you mean '" + *name + "'?";
  if (known.empty()) return "there are none to choose from";
  constexpr std::size_t most_listed = 12;
  std::string text = "choose from ";
  for (std::size_t i = 0; i < std::min(known.size(), most_listed); ++i) {
    text += (i > 0 ? ", '" : "'") + known[i] + "'";
  }
  return known.size() > most_listed ? text + " and others" : text;
}

}  // namespace saltus
