#include "core/protocol/flat_json.h"

#include <array>
#include <charconv>

#include "core/support/error.h"

namespace spanlight {

void FlatWriter::number(int64_t value) {
  std::array<char, 24> digits{};
  char* end = std::to_chars(digits.begin(), digits.end() - 1, value).ptr;
  *end = ' ';
  numbers_.append(digits.data(), end + 1 - digits.data());
}

void FlatWriter::text(std::string_view value) {
  if (const auto known = text_numbers_.find(value); known != text_numbers_.end())
    return number(known->second);
  const int64_t next = std::ssize(texts_);
  text_numbers_.emplace(texts_.emplace_back(value).get_ref<const std::string&>(), next);
  number(next);
}

void FlatWriter::name(std::string_view value) {
  if (value.empty()) return text(value);
  number(std::ssize(texts_));
  texts_.emplace_back(value);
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
  // An ordered object copies its values as it grows, so both keys go in before either value.
  Json json{{"texts", nullptr}, {"numbers", nullptr}};
  json["texts"] = std::move(texts_);
  json["numbers"] = std::move(numbers_);
  return json;
}

FlatReader::FlatReader(const Json& json)
    : rest_(json.at("numbers").get_ref<const std::string&>()),
      texts_(&json.at("texts").get_ref<const Json::array_t&>()) {}

int64_t FlatReader::number() {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
  if (error != std::errc() || end == rest_.end() || *end != ' ')
    fail("A message is malformed: it lacks a number");
  rest_.remove_prefix(end + 1 - rest_.begin());
  return value;
}

int64_t FlatReader::number_up_to(int64_t most) {
  const int64_t value = number();
  if (value < 0 || value > most) fail("A message is malformed: the number ", value, " is out of range");
  return value;
}

const std::string& FlatReader::text() {
  return (*texts_)[number_up_to(std::ssize(*texts_) - 1)].get_ref<const std::string&>();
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
