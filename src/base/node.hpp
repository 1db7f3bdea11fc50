// The keys and values of a case or a configuration, as a tree that remembers where each was
// written.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "saltus/base/error.hpp"

namespace saltus {

/// Every accessor throws InputError, at this node's place, for a value of the wrong type or range.
struct Node {
  enum class Kind { table, list, text, integer, real, boolean, date, null };

  Kind kind = Kind::table;
  std::string key;
  std::string path;  ///< For messages, such as "data[0].sigma".
  Location where;
  bool overridden = false;  ///< It comes from --set, which `where` then names.
  bool implied = false;     ///< A table that only a dotted key makes, as a.b = 1 makes a.
  std::string text;         ///< For a value from --set, also its spelling if it is not text.
  double number = 0;
  std::int64_t integer = 0;
  std::vector<Node> children;  ///< In the order of writing.

  bool is_table() const { return kind == Kind::table; }
  bool is_number() const { return kind == Kind::integer || kind == Kind::real; }

  /// A table's entries.
  const std::vector<Node>& entries() const;
  /// Null if this table has no such key.
  const Node* find(std::string_view name) const;
  /// `example` is a value to show if the key is missing.
  const Node& require(std::string_view name, std::string_view example) const;
  /// Refuses any other key, and suggests the nearest of these.
  void allow(const std::vector<std::string>& keys) const;

  const std::string& as_text() const;
  /// A list of texts that differ, or one text.
  std::vector<std::string> as_names() const;
  bool as_boolean() const;
  double as_number() const;  ///< Finite.
  double as_bound() const;   ///< May be infinite.
  double as_positive() const;
  std::uint64_t as_count(std::uint64_t least) const;
  /// The index of this text among `choices`, which are in lower case.
  std::size_t as_choice(const std::vector<std::string>& choices) const;

  [[noreturn]] void fail(const std::string& message) const;
  [[noreturn]] void fail_type(std::string_view expected) const;

  /// Runs `work`, and gives this place to an InputError that has none.
  template <class Work>
  auto locate(const Work& work) const {
    try {
      return work();
    } catch (const InputError& error) {
      if (!error.where().file.empty()) throw;
      fail(error.message());
    }
  }
};

/// Of nodes that conflict, the one to name: one from --set, else the first. Not all may be null.
const Node& blame(std::initializer_list<const Node*> nodes);

}  // namespace saltus
