#include "march/columns.hpp"

#include <algorithm>

namespace saltus::march {
namespace {

std::vector<double> cut(const std::vector<double>& all, std::size_t rows, std::size_t first,
                        std::size_t width) {
  std::vector<double> column;
  column.reserve(rows * width);
  for (std::size_t row = 0; row < rows; ++row)
    std::copy_n(&all[row * (all.size() / rows) + first], width, std::back_inserter(column));
  return column;
}

}  // namespace

std::vector<double> column_of(const Signature& model, const Trace& trace, const std::string& name) {
  std::size_t first = 0;
  for (const ArrayOutput& array : model.arrays) {
    const std::size_t width = model.axes[array.axis].places.size();
    if (array.name == name) return cut(trace.arrays, trace.time.size(), first, width);
    first += width;
  }
  const auto found = std::ranges::find(model.outputs, name, &Variable::name);
  if (found == model.outputs.end()) return {};
  return cut(trace.values, trace.time.size(), found - model.outputs.begin(), 1);
}

}  // namespace saltus::march
