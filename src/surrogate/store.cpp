#include "surrogate/store.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "saltus/base/error.hpp"

namespace saltus::surrogate {
namespace {

using Json = nlohmann::ordered_json;
using Numbers = std::vector<double>;

constexpr int newest_format = 1;

Json or_null(std::optional<double> value) {
  return value && std::isfinite(*value) ? Json(*value) : Json();
}
std::optional<double> maybe(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Json json_of(const Surrogate& surrogate) {
  Json json{{"format", newest_format},
            {"kind", "surrogate"},
            {"checksum", 0},
            {"origin", surrogate.origin}};
  for (const Input& input : surrogate.inputs) {
    json["inputs"].push_back({{"name", input.name},
                              {"unit", input.unit},
                              {"min", or_null(input.range.min)},
                              {"max", or_null(input.range.max)},
                              {"mean", input.scale.mean},
                              {"deviation", input.scale.deviation}});
  }
  for (const Output& output : surrogate.outputs) {
    json["outputs"].push_back({{"name", output.name},
                               {"unit", output.unit},
                               {"time", or_null(output.time)},
                               {"held_out_rms", or_null(output.error)},
                               {"mean", output.scale.mean},
                               {"deviation", output.scale.deviation},
                               {"knee", output.knee},
                               {"std_factor", output.factor},
                               {"std_floor", output.floor}});
  }
  json["parameters"] = surrogate.parameters;
  json["spread_limit"] = surrogate.spread_limit;
  json["cover"] = json["witnesses"] = Json::array();
  for (const Ellipsoid& each : surrogate.cover)
    json["cover"].push_back({{"centre", each.centre}, {"whitening", each.whitening}});
  for (const Witness& each : surrogate.witnesses)
    json["witnesses"].push_back({{"inputs", each.inputs}, {"outputs", each.outputs}});
  for (const std::vector<Layer>& layers : surrogate.members) {
    Json member;
    for (const Layer& layer : layers) {
      member.push_back(
          {{"activation", activation_names[static_cast<std::size_t>(layer.activation)]},
           {"bias", layer.bias},
           {"weights", layer.weights}});
    }
    json["members"].push_back(std::move(member));
  }
  return json;
}

Surrogate surrogate_of(const Json& json) {
  Surrogate surrogate{.origin = json.at("origin"), .spread_limit = json.at("spread_limit")};
  for (const Json& each : json.at("inputs")) {
    surrogate.inputs.push_back(
        {each.at("name"),
         each.at("unit"),
         {maybe(each.at("min")).value_or(-HUGE_VAL), maybe(each.at("max")).value_or(HUGE_VAL)},
         {each.at("mean"), each.at("deviation")}});
  }
  for (const Json& each : json.at("outputs")) {
    surrogate.outputs.push_back({each.at("name"),
                                 each.at("unit"),
                                 maybe(each.at("time")),
                                 {each.at("mean"), each.at("deviation")},
                                 each.at("knee"),
                                 maybe(each.at("held_out_rms")),
                                 each.at("std_factor"),
                                 each.at("std_floor")});
  }
  for (const Json& each : json.at("cover"))
    surrogate.cover.push_back({each.at("centre"), each.at("whitening")});
  for (const Json& each : json.at("witnesses"))
    surrogate.witnesses.push_back({each.at("inputs"), each.at("outputs")});
  for (const Json& member : json.at("members")) {
    std::vector<Layer>& layers = surrogate.members.emplace_back();
    for (const Json& each : member) {
      const auto activation =
          std::ranges::find(activation_names, each.at("activation").get<std::string>());
      if (activation == activation_names.end()) throw InputError("it has an unknown activation");
      layers.push_back({each.at("weights"), each.at("bias"),
                        static_cast<Activation>(activation - activation_names.begin())});
    }
  }
  json.at("parameters").get_to(surrogate.parameters);
  surrogate.validate();
  return surrogate;
}

// Of the numbers in the order of their keys, so that neither layout nor names count.
void gather_numbers(const nlohmann::json& json, Numbers& numbers) {
  if (json.is_number()) numbers.push_back(json.get<double>() + 0.0);
  if (!json.is_structured()) return;
  for (const nlohmann::json& each : json) gather_numbers(each, numbers);
}

std::uint32_t checksum_of(nlohmann::json json) {
  json["checksum"] = 0;
  Numbers numbers;
  gather_numbers(json, numbers);
  return checksum({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)});
}

bool is_shallow(int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
  if (depth > 16) throw InputError("it is nested too deeply");
  return true;
}

Json packed(const Numbers& numbers) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(numbers.data());
  return Json::binary({bytes, bytes + numbers.size() * sizeof(double)});
}

Numbers unpacked(const Json& json) {
  Numbers numbers(json.get_binary().size() / sizeof(double));
  if (!numbers.empty())
    std::memcpy(numbers.data(), json.get_binary().data(), numbers.size() * sizeof(double));
  return numbers;
}

Json json_of(const std::vector<Course>& courses) {
  Json json = Json::array();
  for (const Course& course : courses) {
    Json history = Json::array();
    for (const auto& [step, training, held_out] : course.history)
      history.push_back({step, training, held_out});
    json.push_back({packed(course.weights), packed(course.best), packed(course.first_moment),
                    packed(course.second_moment), course.best_loss, course.updates, course.epochs,
                    course.iterations, course.since_best, course.is_polishing, course.is_done,
                    std::move(history)});
  }
  return json;
}

std::vector<Course> courses_of(const Json& json) {
  std::vector<Course> courses;
  for (const Json& c : json) {
    Course course{unpacked(c[0]), unpacked(c[1]), unpacked(c[2]), unpacked(c[3]), c[4], c[5],
                  c[6],           c[7],           c[8],           c[9],           c[10]};
    for (const Json& mark : c[11]) course.history.push_back({mark[0], mark[1], mark[2]});
    courses.push_back(std::move(course));
  }
  return courses;
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

// What people read has a line for each item, and the rest a line in all.
std::string to_text(const Surrogate& surrogate) {
  Json json = json_of(surrogate);
  json["checksum"] = checksum_of(json);
  const auto line = [](const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text;
  for (const auto& [key, value] : json.items()) {
    text += fmt::format("{}\n  \"{}\": ", text.empty() ? '{' : ',', key);
    if (!value.is_array() || value.empty()) {
      text += line(value);
      continue;
    }
    for (const Json& item : value)
      text += fmt::format("{}\n    {}", &item == &value.front() ? '[' : ',', line(item));
    text += "\n  ]";
  }
  return text + "\n}\n";
}

Surrogate from_text(std::string_view text) {
  std::string cause;
  std::optional<int> newer;
  try {
    const Json json = Json::parse(text, is_shallow);
    if (!json.is_object() || json.value("kind", "") != "surrogate")
      throw InputError("it is some other JSON");
    if (json.at("format") > newest_format) newer = json.at("format");
    if (!newer && json.at("checksum") != checksum_of(json))
      throw InputError("one of its numbers has changed");
    if (!newer) return surrogate_of(json);
  } catch (const Json::parse_error& error) {
    cause = fmt::format("it is not JSON, or is cut short, at byte {}", error.byte);
  } catch (const Json::exception&) {
    cause = "a key is missing or of the wrong type";
  } catch (const InputError& error) {
    cause = error.message();
  }
  if (newer) {
    throw InputError(
        fmt::format("this surrogate has format {}, but this version of Saltus reads format {}; use "
                    "a newer Saltus",
                    *newer, newest_format));
  }
  throw InputError(
      fmt::format("this is no sound surrogate, since {}; copy it again, or train it anew", cause));
}

Surrogate read_surrogate(const std::filesystem::path& file) {
  try {
    if (fold(file.extension().string()) == ".onnx")
      return from_onnx(read_bytes(file), file.parent_path());
    return from_text(read_text_file(file));
  } catch (const InputError& error) {
    throw InputError({file.string()}, error.message());
  }
}

std::string to_bytes(const Checkpoint& checkpoint) {
  const Samples& samples = checkpoint.samples;
  Json json{{"format", newest_format},
            {"identity", checkpoint.identity},
            {"round", checkpoint.round},
            {"tried", checkpoint.tried},
            {"rejected", checkpoint.rejected},
            {"samples",
             {samples.inputs, samples.outputs, packed(samples.x), packed(samples.y),
              packed(samples.slopes)}},
            {"surrogate", checkpoint.surrogate ? json_of(*checkpoint.surrogate) : Json()},
            {"courses", json_of(checkpoint.courses)},
            {"finished", json_of(checkpoint.finished)}};
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes + fmt::format("{:08x}", checksum(bytes));
}

std::optional<Checkpoint> from_bytes(std::string_view bytes) {
  const std::string_view body = bytes.substr(0, std::max<std::size_t>(bytes.size(), 8) - 8);
  if (bytes.substr(body.size()) != fmt::format("{:08x}", checksum(body)) || body.empty())
    return std::nullopt;
  const Json json = Json::from_cbor(body);
  if (json.at("format") != newest_format) return std::nullopt;
  const Json& samples = json.at("samples");
  Checkpoint checkpoint{
      json.at("identity"),
      json.at("round"),
      json.at("tried"),
      {samples[0], samples[1], unpacked(samples[2]), unpacked(samples[3]), unpacked(samples[4])}};
  json.at("rejected").get_to(checkpoint.rejected);
  if (!json.at("surrogate").is_null()) checkpoint.surrogate = surrogate_of(json.at("surrogate"));
  checkpoint.courses = courses_of(json.at("courses"));
  checkpoint.finished = courses_of(json.value("finished", Json::array()));
  return checkpoint;
}

}  // namespace saltus::surrogate
