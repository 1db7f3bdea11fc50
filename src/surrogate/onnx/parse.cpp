#include "surrogate/onnx/parse.hpp"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <cstring>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "saltus/base/error.hpp"
#include "surrogate/onnx/fields.hpp"
#include "surrogate/store.hpp"

namespace saltus::surrogate::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

[[noreturn]] void fail_damaged() {
  throw InputError("this is no ONNX file, or it is damaged or cut short; export the network again");
}

// One field of a message, in whichever form it came.
struct Field {
  std::uint32_t number = 0;
  std::string_view bytes;
  double value = 0;
};

std::vector<Field> fields_of(std::string_view message) {
  std::vector<Field> fields;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field& field = fields.emplace_back(reader.tag());
    if (reader.wire_type() == Wire::length_delimited) {
      const auto view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      field.value = reader.wire_type() == Wire::varint    ? static_cast<double>(reader.get_int64())
                    : reader.wire_type() == Wire::fixed32 ? reader.get_float()
                                                          : reader.get_double();
    }
  }
  return fields;
}

Field last_of(const std::vector<Field>& fields, std::uint32_t number) {
  const auto found = std::find_if(fields.rbegin(), fields.rend(),
                                  [&](const Field& each) { return each.number == number; });
  return found == fields.rend() ? Field{} : *found;
}

std::vector<std::string> texts_of(const std::vector<Field>& fields, std::uint32_t number) {
  std::vector<std::string> texts;
  for (const Field& field : fields) {
    if (field.number == number) texts.emplace_back(field.bytes);
  }
  return texts;
}

std::map<std::string, std::string> entries_of(const std::vector<Field>& fields,
                                              std::uint32_t number) {
  std::map<std::string, std::string> entries;
  for (const std::string& item : texts_of(fields, number)) {
    const std::vector<Field> pair = fields_of(item);
    entries[std::string(last_of(pair, entry::key).bytes)] = last_of(pair, entry::value).bytes;
  }
  return entries;
}

template <class Number>
void append_raw(std::string_view bytes, std::vector<double>& numbers) {
  for (std::size_t at = 0; at + sizeof(Number) <= bytes.size(); at += sizeof(Number)) {
    Number number = 0;
    std::memcpy(&number, bytes.data() + at, sizeof(Number));
    numbers.push_back(number);
  }
}

class Parser {
 public:
  explicit Parser(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Model parse(std::string_view bytes) {
    const std::vector<Field> top = fields_of(bytes);
    const std::string_view body = last_of(top, model::graph).bytes;
    if (body.empty() || last_of(top, model::opset).number == 0) fail_damaged();
    model_.metadata = entries_of(top, model::metadata);
    model_.graph_checksum = checksum(body);
    for (const Field& field : fields_of(body)) {
      if (field.number != graph::node && field.number != graph::initializer &&
          field.number != graph::input && field.number != graph::output)
        continue;
      const std::vector<Field> own = fields_of(field.bytes);
      if (field.number == graph::node) add_operation(own);
      if (field.number == graph::initializer)
        model_.constants[std::string(last_of(own, tensor::name).bytes)] = read_tensor(own);
      if (field.number == graph::input) model_.inputs.emplace_back(last_of(own, value::name).bytes);
      if (field.number == graph::output)
        model_.outputs.emplace_back(last_of(own, value::name).bytes);
    }
    std::erase_if(model_.inputs,
                  [&](const std::string& name) { return model_.constants.contains(name); });
    return std::move(model_);
  }

 private:
  std::string_view outside(std::map<std::string, std::string> place) {
    const std::filesystem::path name = place["location"];
    if (name.has_parent_path())
      throw InputError(fmt::format("its weights are in {}, outside its folder; put them beside it",
                                   quote(name.string())));
    std::string& bytes = files_[name.string()];
    if (std::error_code error;
        bytes.empty() && !std::filesystem::is_regular_file(folder_ / name, error))
      throw InputError(fmt::format("its weights are in {}, which is missing; put that beside it",
                                   quote(name.string())));
    if (bytes.empty()) bytes = read_bytes(folder_ / name);
    const std::size_t offset = std::strtoull(place["offset"].c_str(), nullptr, 10);
    if (offset > bytes.size()) fail_damaged();
    return std::string_view(bytes).substr(
        offset, place.contains("length") ? std::strtoull(place["length"].c_str(), nullptr, 10)
                                         : bytes.size());
  }

  Tensor read_tensor(const std::vector<Field>& fields) {
    Tensor result;
    const double kind = last_of(fields, tensor::type).value;
    if (kind != float_type && kind != double_type) return result;
    const auto append = kind == float_type ? append_raw<float> : append_raw<double>;
    double size = 1;
    const auto add_size = [&](double length) {
      size *= length;
      if (!(length >= 1 && size < 1e9)) fail_damaged();
      result.shape.push_back(static_cast<std::size_t>(length));
    };
    for (const Field& field : fields) {
      const bool is_packed = field.bytes.data() != nullptr;
      if (field.number == tensor::dims) {
        for (const char *at = field.bytes.data(), *end = at + field.bytes.size(); at != end;)
          add_size(static_cast<double>(protozero::decode_varint(&at, end)));
        if (!is_packed) add_size(field.value);
      } else if (field.number == tensor::raw || field.number == tensor::floats ||
                 field.number == tensor::doubles) {
        append(field.bytes, result.numbers);
        if (!is_packed) result.numbers.push_back(field.value);
      }
    }
    if (const auto place = entries_of(fields, tensor::external); !place.empty())
      append(outside(place), result.numbers);
    if (static_cast<double>(result.numbers.size()) != size) fail_damaged();
    return result;
  }

  void add_operation(const std::vector<Field>& fields) {
    Operation operation{std::string(last_of(fields, node::op_type).bytes),
                        std::string(last_of(fields, node::name).bytes),
                        texts_of(fields, node::input), texts_of(fields, node::output)};
    if (operation.outputs.empty()) fail_damaged();
    for (const std::string& item : texts_of(fields, node::attribute)) {
      const std::vector<Field> own = fields_of(item);
      const double number =
          last_of(own, attribute::real).value + last_of(own, attribute::integer).value;
      operation.attributes[std::string(last_of(own, attribute::name).bytes)] = number;
      if (operation.type != "Constant") continue;
      model_.constants[operation.outputs[0]] =
          last_of(own, attribute::real).number != 0
              ? Tensor{{}, {number}}
              : read_tensor(fields_of(last_of(own, attribute::tensor).bytes));
    }
    if (operation.type != "Constant") model_.operations.push_back(std::move(operation));
  }

  std::filesystem::path folder_;
  std::map<std::string, std::string> files_;
  Model model_;
};

}  // namespace

Model parse(std::string_view bytes, const std::filesystem::path& folder) {
  try {
    return Parser(folder).parse(bytes);
  } catch (const protozero::exception&) {
    fail_damaged();
  }
}

}  // namespace saltus::surrogate::onnx
