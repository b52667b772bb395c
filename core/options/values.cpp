#include "core/options/values.h"

#include <charconv>

#include "core/support/error.h"

namespace spanlight {
namespace {

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text = trimmed(text.substr(start.size()));
  return true;
}

}  // namespace

std::optional<Shape> parse_shape(std::string_view text) {
  text = trimmed(text);
  skip(text, "torch.Size");
  for (const std::string_view pair : {"()", "[]"}) {
    if (text.ends_with(pair[1]) && skip(text, pair.substr(0, 1))) text.remove_suffix(1);
  }
  Shape shape;
  while (!text.empty()) {
    int64_t length = -1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
    if (error != std::errc() || length < 0) return {};
    shape.push_back(length);
    text = trimmed(text.substr(end - text.data()));
    // Python ends a tuple of one with a comma.
    if (!skip(text, ",") && (skip(text, "x") || skip(text, "X") || skip(text, "×")) && text.empty())
      return {};
  }
  return shape;
}

ShapeOption parse_shape_option(const std::string& text) {
  const size_t equals = text.rfind('=');
  const bool has_name = equals != std::string::npos;
  const std::vector<std::string> parts = split(has_name ? text.substr(equals + 1) : text, ':');
  const std::optional<Shape> shape = parse_shape(parts[0]);
  require(shape && parts.size() <= 2, "'", text,
          "' is not a shape. Write it as NAME=1x3x224x224 or NAME=1x128:int64.");
  ShapeOption option{has_name ? text.substr(0, equals) : "", *shape, {}};
  if (parts.size() == 2) {
    option.dtype = parse_dtype(trimmed(parts[1]));
    require(option.dtype && is_native(*option.dtype), "'", parts[1],
            "' is not a dtype such as float32, int64 or bool.");
  }
  return option;
}

InputFile parse_input_file(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || text.find('/') < equals) return {"", text};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

PlacementRule parse_placement_rule(const std::string& text) {
  const size_t equals = text.rfind('=');
  require(equals != std::string::npos, "'", text,
          "' is not a rule. Write it as GLOB=DEVICE, such as layer2=cpu:0.");
  return {text.substr(0, equals), parse_device(text.substr(equals + 1))};
}

OffloadRule parse_offload_rule(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) return {"", parse_backend(text)};
  return {text.substr(0, equals), parse_backend(text.substr(equals + 1))};
}

PrecisionRule parse_precision_rule(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) return {"", parse_precision(text)};
  return {text.substr(0, equals), parse_precision(text.substr(equals + 1))};
}

std::string spelling(const PrecisionRule& rule) {
  return cat(rule.glob, rule.glob.empty() ? "" : "=", rule.precision);
}

std::string spelling(const PlacementRule& rule) { return cat(rule.glob, '=', spelling(rule.device)); }

std::string spelling(const OffloadRule& rule) {
  return cat(rule.glob, rule.glob.empty() ? "" : "=", rule.backend);
}

}  // namespace spanlight
