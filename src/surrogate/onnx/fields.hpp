// The numbers of the fields of onnx.proto that a dense network needs.
#pragma once

#include <cstdint>

namespace saltus::surrogate::onnx {

// clang-format off
namespace model { enum : std::uint32_t { ir_version = 1, producer = 2, graph = 7, opset = 8, metadata = 14 }; }
namespace opset { enum : std::uint32_t { version = 2 }; }
namespace entry { enum : std::uint32_t { key = 1, value = 2 }; }
namespace graph { enum : std::uint32_t { node = 1, name = 2, initializer = 5, input = 11, output = 12 }; }
namespace node { enum : std::uint32_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5 }; }
namespace attribute { enum : std::uint32_t { name = 1, real = 2, integer = 3, tensor = 5 }; }
namespace tensor {
enum : std::uint32_t { dims = 1, type = 2, floats = 4, name = 8, raw = 9, doubles = 10, external = 13 };
}
namespace value { enum : std::uint32_t { name = 1, type = 2 }; }
namespace type { enum : std::uint32_t { tensor = 1, element = 1, shape = 2, dim = 1, size = 1, symbol = 2 }; }
// clang-format on

constexpr std::int32_t float_type = 1, double_type = 11;

constexpr const char* whole_key = "saltus.surrogate";
constexpr const char* graph_key = "saltus.graph_checksum";

}  // namespace saltus::surrogate::onnx
