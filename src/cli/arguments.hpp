#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace saltus::cli {

struct Arguments {
  std::string command;
  std::string file;
  std::string out = "saltus-out";
  std::vector<std::string> overrides;
  std::size_t threads = 0;
  bool json = false;
  bool strict = false;
  std::string mode;        ///< Empty for the cheaper one.
  std::size_t starts = 0;  ///< 0 leaves it to the case.
  bool profile = false;
  bool global = false;
  std::string fmu, onnx;
};

/// Absent if there is nothing left to do, as after --help. Throws InputError for wrong usage.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace saltus::cli
