#include "app/extract/python_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/protocol/json.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr size_t kLongestName = 100;
constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_alphanumeric(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

std::string python_float(double value) {
  if (std::isnan(value)) return "torch.nan";
  if (std::isinf(value)) return value > 0 ? "torch.inf" : "-torch.inf";
  const std::string digits = to_string(value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

/// Each escape of JSON means the same in Python.
std::string python_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string python_comment(const std::string& text) {
  const std::string quoted = python_string(text);
  return "# " + quoted.substr(1, quoted.size() - 2);
}

bool is_python_name(std::string_view text) {
  const auto is_allowed = [](char letter) { return is_alphanumeric(letter) || letter == '_'; };
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_allowed) &&
         std::ranges::count(kKeywords, text) == 0;
}

std::string python_member(const std::string& owner, const std::string& name) {
  return is_python_name(name) ? cat(owner, '.', name)
                              : cat("getattr(", owner, ", ", python_string(name), ')');
}

std::string python_value(const Attribute& value, const std::function<std::string(Operand)>& name_of) {
  if (const auto* operand = value.get_if<Operand>()) return name_of(*operand);
  if (const auto* flag = value.get_if<bool>()) return *flag ? "True" : "False";
  if (const auto* whole = value.get_if<int64_t>()) return cat(*whole);
  if (const auto* real = value.get_if<double>()) return python_float(*real);
  if (const auto* text = value.get_if<std::string>()) return python_string(*text);
  if (const auto* constant = value.get_if<Object>()) return constant->description;
  if (const auto* number = value.get_if<Complex>())
    return cat("complex(", python_float(number->real), ", ", python_float(number->imaginary), ')');
  if (value.is_none()) return "None";
  std::vector<std::string> items;
  for (const Attribute& item : value.list()) items.push_back(python_value(item, name_of));
  return cat('[', join(items, ", "), ']');
}

std::string PythonNames::make(std::string_view wish) {
  std::string stem;
  for (const char letter : wish.substr(wish.size() - std::min(wish.size(), kLongestName))) {
    if (is_alphanumeric(letter)) {
      stem += letter;
    } else if (!stem.empty() && !stem.ends_with('_')) {
      stem += '_';
    }
  }
  if (stem.ends_with('_')) stem.pop_back();
  if (stem.empty() || is_digit(stem[0])) stem = stem.empty() ? "tensor" : "layer_" + stem;
  std::string name = stem;
  while (!is_python_name(name) || !taken_.insert(name).second) name = cat(stem, '_', ++counts_[stem]);
  return name;
}

}  // namespace spanlight
