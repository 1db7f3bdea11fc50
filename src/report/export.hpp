// What `saltus export` says it has written.
#pragma once

#include <cstddef>
#include <string>

namespace saltus::report {

struct Export {
  std::string file;
  std::size_t parameters = 0, inputs = 0, outputs = 0, states = 0;
  bool is_network = false;
};

std::string to_text(const Export& made);
std::string to_json(const Export& made);

}  // namespace saltus::report
