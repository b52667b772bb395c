#include "codegen/opencl/expressions.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/support/error.h"

namespace spanlight::codegen::opencl {
namespace {

/// Hexadecimal, which is exact.
std::string real_literal(double value, DType dtype) {
  if (dtype == DType::Float32) value = static_cast<float>(value);
  const char* sign = std::signbit(value) ? "-" : "";
  if (!std::isfinite(value))
    return cat("((", type_name(dtype), ')', sign, std::isnan(value) ? "NAN" : "INFINITY", ')');
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), std::abs(value), std::chars_format::hex).ptr;
  const std::string text = cat("0x", std::string(digits.data(), end), dtype == DType::Float32 ? "f" : "");
  return std::signbit(value) ? cat("(-", text, ')') : text;
}

std::string integer_literal(int64_t value, DType dtype) {
  if (dtype == DType::Bool) return value != 0 ? "true" : "false";
  if (dtype == DType::Int32 && value >= 0 && value <= std::numeric_limits<int32_t>::max()) return cat(value);
  const std::string wide = value == std::numeric_limits<int64_t>::min() ? "LONG_MIN" : cat(value, 'L');
  return dtype == DType::Int64 && value >= 0 ? wide : cat("((", type_name(dtype), ')', wide, ')');
}

std::string converted(const std::string& x, DType from, DType to) {
  if (from == DType::Float16) return cat("from_float16(", x, ')');
  if (to == DType::Float16) return cat("to_float16(", x, ')');
  if (!is_float(from) || is_float(to)) return cat('(', type_name(to), ')', x);
  // A plain cast is undefined out of range. Narrow types wrap, as they do in PyTorch.
  const DType wide = to == DType::Int64 || to == DType::UInt8 ? DType::Int64 : DType::Int32;
  return cat('(', type_name(to), ")convert_", type_name(wide), "_sat(", x, ')');
}

/// The library has one name for both precisions.
std::string function_of(const Instruction& call) {
  return call.type.dtype == DType::Float32 ? call.name.substr(0, call.name.size() - 1) : call.name;
}

}  // namespace

std::string type_name(DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::Bool: return "bool";
    case DType::UInt8: return "uchar";
    case DType::Int8: return "char";
    case DType::Int16: return "short";
    case DType::Int32: return "int";
    case DType::Int64: return "long";
    case DType::Float16: return "ushort";
    case DType::Float32: return "float";
    case DType::Float64: return "double";
    default: fail("OpenCL C has no type for ", dtype);
  }
  // clang-format on
}

std::string_view float16_functions() {
  return R"(
float from_float16(ushort bits) {
  const uint size = bits & 0x7fffu;
  const uint rebiased = (size << 13) + (size >= 0x7c00u ? 0x70000000u : 0x38000000u);
  const uint wide = size < 0x400u ? as_uint((float)size * 0x1p-24f) : rebiased;
  return as_float(wide | (bits & 0x8000u) << 16);
}

ushort to_float16(float x) {
  const uint size = as_uint(x) & 0x7fffffffu;
  /* Floats just above 1/2 lie as far apart as subnormal halves, so this sum rounds to one of those. */
  const uint subnormal = as_uint(as_float(size) + 0.5f) - as_uint(0.5f);
  const uint normal = min((size - 0x38000000u + 0xfffu + (size >> 13 & 1u)) >> 13, 0x7c00u);
  const uint narrow = size > 0x7f800000u ? 0x7e00u : size < 0x38800000u ? subnormal : normal;
  return (ushort)(narrow | (as_uint(x) >> 16 & 0x8000u));
}
)";
}

std::string literal(const Instruction& constant) {
  const DType dtype = constant.type.dtype;
  return is_float(dtype) ? real_literal(constant.real, dtype) : integer_literal(constant.integer, dtype);
}

std::string expression(const Instruction& instruction, DType from, const std::vector<std::string>& operands) {
  const auto call = [&](const std::string& name) { return cat(name, '(', join(operands, ", "), ')'); };
  const auto infix = [&](const char* symbol) { return cat(operands[0], ' ', symbol, ' ', operands[1]); };
  // Signed overflow is undefined in C, and the loop IR's integers wrap.
  const auto without_sign = [&](const char* symbol) {
    if (is_float(from)) return infix(symbol);
    const char* cast = from == DType::Int64 ? "(ulong)" : "(uint)";
    return cat(cast, operands[0], ' ', symbol, ' ', cast, operands[1]);
  };
  using enum Opcode;
  // clang-format off
  switch (instruction.opcode) {
    case Group: return "get_group_id(0)";
    case Item: return "get_local_id(0)";
    case Cast: return converted(operands[0], from, instruction.type.dtype);
    case Bitcast: return call("as_" + type_name(instruction.type.dtype));
    case Add: return without_sign("+");
    case Subtract: return without_sign("-");
    case Multiply: return without_sign("*");
    case Divide: return infix("/");
    case Remainder: return is_float(from) ? call("fmod") : infix("%");
    case Quotient: return without_sign("/");
    case Modulo: return without_sign("%");
    case MultiplyAdd: return call("fma");
    case Negate: return "-" + operands[0];
    case Abs: return call("fabs");
    case Sqrt: return call("sqrt");
    case Floor: return call("floor");
    case Ceil: return call("ceil");
    case Truncate: return call("trunc");
    case Round: return call("rint");
    case And: return infix("&");
    case Or: return infix("|");
    case Xor: return infix("^");
    case ShiftLeft: return without_sign("<<");
    case ShiftRight: return infix(">>");
    case Equal: return infix("==");
    case NotEqual: return infix("!=");
    case Less: return infix("<");
    case LessEqual: return infix("<=");
    case Select: return cat(operands[0], " ? ", operands[1], " : ", operands[2]);
    case Call: return call(function_of(instruction));
    case Read: return operands[0];
    default: fail("A kernel for OpenCL holds an instruction for a CPU");
  }
  // clang-format on
}

}  // namespace spanlight::codegen::opencl
