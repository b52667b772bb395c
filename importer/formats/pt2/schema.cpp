#include "importer/formats/pt2/schema.h"

#include <algorithm>
#include <array>
#include <utility>

namespace spanlight::formats {
namespace {

std::optional<DType> known_dtype(const JsonValue& number) {
  using enum DType;
  static constexpr auto kNumbers = std::to_array<std::pair<int64_t, DType>>({
      {1, UInt8},
      {2, Int8},
      {3, Int16},
      {4, Int32},
      {5, Int64},
      {6, Float16},
      {7, Float32},
      {8, Float64},
      {9, Complex32},
      {10, Complex64},
      {11, Complex128},
      {12, Bool},
      {13, BFloat16},
      {28, UInt16},
      {29, Float8E4M3},
      {30, Float8E5M2},
      {34, UInt32},
      {35, UInt64},
  });
  const int64_t wanted = number.integer();
  for (const auto& [known, dtype] : kNumbers) {
    if (known == wanted) return dtype;
  }
  return std::nullopt;
}

/// Those that the IR lacks are 8-bit floats.
DType read_dtype(const JsonValue& number) { return known_dtype(number).value_or(DType::UInt8); }

/// The schema counts from 1, and in another order than c10.
template <size_t Count>
int64_t c10_number(const JsonValue& number, const std::array<int64_t, Count>& numbers) {
  const auto index = static_cast<uint64_t>(number.integer()) - 1;
  if (index >= Count) damaged("'", number.raw_key(), "' has the unknown value ", number.raw());
  return numbers[index];
}

SourceDim read_dim(const JsonValue& dim) {
  const JsonValue& choice = dim.choice();
  if (choice.raw_key() != "as_int") return choice["expr_str"].text();
  if (choice.integer() < 0) damaged("a tensor has the size or stride ", choice.raw());
  return choice.integer();
}

std::vector<SourceDim> read_dims(const JsonValue& dims) {
  std::vector<SourceDim> result;
  result.reserve(dims.size());
  for (const JsonValue& dim : dims) result.push_back(read_dim(dim));
  return result;
}

std::optional<std::vector<int64_t>> read_hints(const JsonValue& dims) {
  std::vector<int64_t> numbers;
  for (const JsonValue& dim : dims) {
    const std::optional<Attribute> hint = read_hint(dim);
    if (!hint) return std::nullopt;
    numbers.push_back(hint->integer());
  }
  return numbers;
}

/// A number, flag or string of the kind that `tag` names, or lists of them.
Attribute read_plain(const JsonValue& value, std::string_view tag) {
  if (value.kind() == JsonValue::Kind::Array) {
    Attribute::List elements;
    elements.reserve(value.size());
    for (const JsonValue& element : value) elements.push_back(read_plain(element, tag));
    return elements;
  }
  if (tag.starts_with("as_float")) return value.number();
  if (value.kind() == JsonValue::Kind::Bool) return value.flag();
  if (tag.starts_with("as_int")) return value.integer();
  return value.text();
}

}  // namespace

std::optional<std::string> name_if_unknown(const JsonValue& dtype) {
  constexpr int64_t kFirstNamed = 31;
  constexpr std::array kNames{"float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"};
  if (known_dtype(dtype)) return std::nullopt;
  const auto index = static_cast<uint64_t>(dtype.integer()) - kFirstNamed;
  return index < kNames.size() ? kNames.at(index)
                               : cat("dtype number ", dtype.raw(), " of the export schema");
}

std::string read_device(const JsonValue& device) {
  const JsonValue* index = device.find("index");
  return index == nullptr ? device["type"].text() : cat(device["type"].text(), ':', index->integer());
}

SourceType read_type(const JsonValue& meta) {
  return {read_dtype(meta["dtype"]), read_dims(meta["sizes"]), read_dims(meta["strides"]),
          read_dim(meta["storage_offset"])};
}

std::optional<TensorType> read_example_type(const JsonValue& meta) {
  const auto shape = read_hints(meta["sizes"]);
  if (!shape) return std::nullopt;
  return checked_type(meta.key(), read_dtype(meta["dtype"]), *shape);
}

View read_view(const std::string& name, const JsonValue& meta) {
  const auto shape = read_hints(meta["sizes"]);
  const auto strides = read_hints(meta["strides"]);
  const auto offset = read_hint(meta["storage_offset"]);
  if (!shape || !strides || !offset) damaged("the weight '", name, "' has no fixed shape");
  return {checked_type(name, read_dtype(meta["dtype"]), *shape), *strides, offset->integer()};
}

std::optional<Attribute> read_hint(const JsonValue& symbolic) {
  const JsonValue& choice = symbolic.choice();
  if (choice.raw_key() != "as_expr") return read_constant(choice);
  const JsonValue* hint = choice.find("hint");
  return hint == nullptr ? std::nullopt : read_constant(hint->choice());
}

std::optional<Attribute> read_constant(const JsonValue& choice) {
  constexpr std::array<std::string_view, 11> kPlain = {
      "as_int",  "as_ints",  "as_int_lists", "as_float",   "as_floats",  "as_float_lists",
      "as_bool", "as_bools", "as_string",    "as_strings", "as_operator"};
  const std::string_view tag = choice.raw_key();
  if (std::ranges::find(kPlain, tag) != kPlain.end()) return read_plain(choice, tag);
  if (tag == "as_none") return Attribute();
  if (tag == "as_scalar_type") return read_dtype(choice);
  if (tag == "as_device") return read_device(choice);
  if (tag == "as_complex") return Complex{choice["real"].number(), choice["imag"].number()};
  if (tag == "as_memory_format") return c10_number(choice, std::to_array<int64_t>({0, 2, 3, 1}));
  if (tag == "as_layout") return c10_number(choice, std::to_array<int64_t>({1, 2, 4, 5, 6, 3, 0}));
  return std::nullopt;
}

SourceNode node_calling(const std::string& function) {
  const std::vector<std::string> parts = split(function, '.');
  if (function.starts_with("torch.ops.") && parts.size() >= 4) {
    const bool overloaded = parts.size() > 4 && parts[4] != "default";
    return {cat(parts[2], "::", parts[3]), overloaded ? parts[4] : ""};
  }
  const std::string name = function.substr(function.rfind('.') + 1);
  if (function.starts_with("_operator.") || function.starts_with("math.") || name.starts_with("sym_"))
    return {"operator::" + name};
  if (name.starts_with("_sym_")) return {"operator::" + name.substr(1)};
  return {"python::" + function};
}

}  // namespace spanlight::formats
