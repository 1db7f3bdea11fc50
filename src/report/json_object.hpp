// What every kind of result.json is made with.
#pragma once

#include <nlohmann/json.hpp>

#include "report/result.hpp"

namespace saltus::report {

using Json = nlohmann::ordered_json;

/// An object whose keys are known to differ. Json::operator[] would search all earlier keys.
class Object {
 public:
  void add(std::string key, Json value) { items_.emplace_back(std::move(key), std::move(value)); }
  void add_unless_empty(std::string key, Object object) {
    if (!object.items_.empty()) add(std::move(key), object.take());
  }
  Json take() {
    return Json::object_t(std::make_move_iterator(items_.begin()),
                          std::make_move_iterator(items_.end()));
  }

 private:
  std::vector<std::pair<std::string, Json>> items_;
};

/// Adds the keys that come last, and gives the text.
inline std::string finish_json(Object& json, const std::vector<Setting>& settings,
                               const std::vector<std::string>& overrides, const Seconds& seconds,
                               const std::vector<std::string>& warnings) {
  Object chosen;
  for (const auto& [key, value] : settings) {
    chosen.add(key, std::visit([](const auto& each) { return Json(each); }, value));
  }
  json.add_unless_empty("settings", std::move(chosen));
  if (!overrides.empty()) json.add("overrides", overrides);
  json.add("seconds",
           {{"load", seconds.load}, {"compile", seconds.compile}, {"solve", seconds.solve}});
  json.add("warnings", warnings);
  return json.take().dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace saltus::report
