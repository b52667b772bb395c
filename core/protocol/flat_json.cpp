#include "core/protocol/flat_json.h"

#include <algorithm>
#include <array>

#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr unsigned kDigitBits = 5;
constexpr unsigned kMoreDigits = 1U << kDigitBits;
constexpr uint8_t kNoDigit = UINT8_MAX;
/// In place of the length of a name that stands in the table of texts.
constexpr int64_t kInTable = -1;

/// By letter.
constexpr auto kDigitValues = [] {
  std::array<uint8_t, UINT8_MAX + 1> values{};
  values.fill(kNoDigit);
  for (size_t value = 0; value < kDigits.size(); ++value)
    values[static_cast<uint8_t>(kDigits[value])] = static_cast<uint8_t>(value);
  return values;
}();

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return static_cast<uint8_t>(letter) < 0x80; });
}

}  // namespace

void FlatWriter::number(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  uint64_t rest = value < 0 ? (~bits << 1U) | 1U : bits << 1U;
  for (; rest >= kMoreDigits; rest >>= kDigitBits) numbers_ += kDigits[kMoreDigits + (rest % kMoreDigits)];
  numbers_ += kDigits[rest];
}

void FlatWriter::text(std::string_view value) {
  if (const auto known = text_numbers_.find(value); known != text_numbers_.end())
    return number(known->second);
  const int64_t next = std::ssize(texts_);
  text_numbers_.emplace(texts_.emplace_back(value).get_ref<const std::string&>(), next);
  number(next);
}

void FlatWriter::name(std::string_view value) {
  const int64_t shared = std::ranges::mismatch(value, last_name_).in1 - value.begin();
  const std::string_view own = value.substr(shared);
  // What is not UTF-8 is replaced on the way, which would change the length.
  if (!is_ascii(own)) {
    number(kInTable);
    return text(value);
  }
  number(std::ssize(own));
  number(shared);
  names_ += own;
  last_name_ = value;
}

void FlatWriter::numbers(const std::vector<int64_t>& values) {
  list(values, [this](int64_t value) { number(value); });
}

void FlatWriter::type(const TensorType& value) {
  choice(value.dtype);
  numbers(value.shape);
  const Layout& layout = value.layout;
  numbers(layout.order);
  number(layout.panel);
  if (layout.panel == 0) return;
  number(layout.panel_depth);
  number(layout.interleave);
}

Json FlatWriter::finish() && {
  // An ordered object copies its values as it grows, so all keys go in before any value.
  Json json{{"texts", nullptr}, {"names", nullptr}, {"numbers", nullptr}};
  json["texts"] = std::move(texts_);
  json["names"] = std::move(names_);
  json["numbers"] = std::move(numbers_);
  return json;
}

FlatReader::FlatReader(const Json& json)
    : rest_(json.at("numbers").get_ref<const std::string&>()),
      names_(json.at("names").get_ref<const std::string&>()),
      texts_(&json.at("texts").get_ref<const Json::array_t&>()) {}

int64_t FlatReader::number() {
  uint64_t bits = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += kDigitBits) {
    const uint64_t digit = kDigitValues[static_cast<uint8_t>(rest_.front())];
    if (digit == kNoDigit) break;
    rest_.remove_prefix(1);
    bits |= (digit % kMoreDigits) << shift;
    if (digit < kMoreDigits) return static_cast<int64_t>(bits % 2 == 0 ? bits >> 1U : ~(bits >> 1U));
  }
  fail("A message is malformed: it lacks a number");
}

int64_t FlatReader::number_up_to(int64_t most) {
  const int64_t value = number();
  if (value < 0 || value > most) fail("A message is malformed: the number ", value, " is out of range");
  return value;
}

const std::string& FlatReader::text() {
  return (*texts_)[number_up_to(std::ssize(*texts_) - 1)].get_ref<const std::string&>();
}

std::string FlatReader::name() {
  const int64_t own = number();
  if (own == kInTable) return text();
  if (own < 0 || own > std::ssize(names_)) fail("A message is malformed: it lacks a name");
  last_name_.resize(number_up_to(std::ssize(last_name_)));
  last_name_ += names_.substr(0, own);
  names_.remove_prefix(own);
  return last_name_;
}

std::vector<int64_t> FlatReader::numbers() {
  return list([this] { return number(); });
}

TensorType FlatReader::type() {
  TensorType value{choice(DType::QInt32), numbers(), {.order = numbers(), .panel = number()}};
  if (value.layout.panel == 0) return value;
  value.layout.panel_depth = number();
  value.layout.interleave = number();
  return value;
}

}  // namespace spanlight
