#include "app/option_values.h"

#include <algorithm>
#include <charconv>

#include "core/support/error.h"

namespace spanlight {
namespace {

std::optional<Shape> parse_shape(std::string text) {
  std::erase_if(text,
                [](char letter) { return std::string_view(" []()").find(letter) != std::string_view::npos; });
  std::replace_if(text.begin(), text.end(), [](char letter) { return letter == 'x' || letter == 'X'; }, ',');
  std::vector<std::string> parts = split(text, ',');
  if (parts.back().empty()) parts.pop_back();
  Shape shape;
  for (const std::string& part : parts) {
    int64_t length = -1;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), length);
    if (error != std::errc() || end != part.data() + part.size() || length < 0) return {};
    shape.push_back(length);
  }
  return shape;
}

}  // namespace

ShapeOption parse_shape_option(const std::string& text) {
  const size_t equals = text.rfind('=');
  const bool has_name = equals != std::string::npos;
  const std::vector<std::string> parts = split(has_name ? text.substr(equals + 1) : text, ':');
  const std::optional<Shape> shape = parse_shape(parts[0]);
  require(shape && parts.size() <= 2, "'", text,
          "' is not a shape. Write it as NAME=1x3x224x224 or NAME=1x128:int64.");
  ShapeOption option{has_name ? text.substr(0, equals) : "", *shape, {}};
  if (parts.size() == 2) {
    option.dtype = parse_dtype(parts[1]);
    require(option.dtype && is_native(*option.dtype), "'", parts[1],
            "' is not a dtype such as float32, int64 or bool.");
  }
  return option;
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

}  // namespace spanlight
