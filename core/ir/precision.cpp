#include "core/ir/precision.h"

#include <algorithm>
#include <vector>

#include "core/support/error.h"

namespace spanlight {
namespace {

/// In the order of Precision. The first word is its name.
constexpr std::array<std::string_view, kPrecisions.size()> kSpellings{
    "saved", "float32 f32 fp32 float", "bfloat16 bf16", "float16 f16 fp16 half", "int8 i8", "w8", "w4",
    "tf32"};

std::vector<std::string> spellings_of(Precision precision) {
  return split(kSpellings.at(static_cast<size_t>(precision)), ' ');
}

}  // namespace

std::string to_string(Precision precision) { return spellings_of(precision).front(); }

Precision parse_precision(std::string_view text) {
  constexpr std::string_view kPrefix = "torch.";
  const std::string word = lowercase(text.substr(text.starts_with(kPrefix) ? kPrefix.size() : 0));
  std::vector<std::string> names;
  for (const Precision precision : kPrecisions) {
    if (std::ranges::count(spellings_of(precision), word) > 0) return precision;
    names.push_back(to_string(precision));
  }
  fail("'", text, "' is not a precision. The precisions are ", join(names, ", "), '.');
}

}  // namespace spanlight
