// Numbers in messages and journals, as this machine holds them.
#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace saltus {

template <class T>
void append_bytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// Takes a value off the front.
template <class T>
T take_bytes(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) throw std::length_error("a message is cut short");
  T value;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof(T)));
  return value;
}

}  // namespace saltus
