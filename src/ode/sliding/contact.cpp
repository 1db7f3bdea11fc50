#include "ode/sliding/contact.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {
namespace {

// Solves for the wanted shares, except those that earlier ones leave nothing to decide. Returns,
// per contact, its share if it slides, and else its rate.
std::vector<double> eliminate(std::span<Contact> contacts, const std::vector<bool>& wanted) {
  const std::size_t m = contacts.size(), width = m + 1;
  std::vector<double> table;
  for (const Contact& contact : contacts) {
    table.insert(table.end(), contact.row.begin(), contact.row.end());
    table.push_back(contact.slope);
  }
  const auto row = [&](std::size_t i) { return table.data() + i * width; };
  const auto noise = [&](std::size_t k) {
    return std::max(contacts[k].weakest, 1e-9 * contacts[k].row[k]);
  };
  for (std::size_t k = 0; k < m; ++k) {
    contacts[k].slides = wanted[k] && row(k)[k] > noise(k);
    for (std::size_t i = 0; i < m && contacts[k].slides; ++i) {
      if (i == k || row(i)[k] == 0) continue;
      const double factor = row(i)[k] / row(k)[k];
      for (std::size_t j = 0; j < width; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  std::vector<double> results(m);
  for (std::size_t k = 0; k < m; ++k) {
    Contact& contact = contacts[k];
    double rate = row(k)[m];
    for (std::size_t j = 0; j < m; ++j) {
      if (!contacts[j].slides && contacts[j].far) rate += row(k)[j];
    }
    results[k] = contact.slides ? -rate / row(k)[k] : rate;
    contact.redundant = !contact.slides && contact.row[k] > contact.weakest &&
                        std::abs(row(k)[k]) <= noise(k) && std::abs(rate) <= noise(k);
  }
  return results;
}

}  // namespace

bool resolve(std::span<Contact> contacts) {
  constexpr std::size_t joint_turns = 6;
  std::vector<bool> wanted(contacts.size(), true);
  for (std::size_t turn = 0; turn < 50 + 10 * contacts.size(); ++turn) {
    const std::vector<double> results = eliminate(contacts, wanted);
    bool changed = false;
    // Mending all at once is quick but can go round in a circle; always the first does not.
    for (std::size_t k = 0; k < contacts.size() && !(changed && turn >= joint_turns); ++k) {
      Contact& contact = contacts[k];
      if (contact.slides) {
        if (results[k] > contact.edge && results[k] < 1 - contact.edge) continue;
        wanted[k] = false;
        contact.far = results[k] > 0.5;
      } else {
        const double inward = contact.far ? results[k] : -results[k];
        if (!(inward > 2 * contact.edge * std::abs(contact.row[k]) + contact.weakest)) continue;
        if (wanted[k]) contact.far = !contact.far;
        wanted[k] = true;
      }
      changed = true;
    }
    if (!changed) return true;
  }
  return false;
}

}  // namespace saltus::ode
