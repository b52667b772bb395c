#include "importer/formats/container/json.h"

#include <array>
#include <charconv>
#include <utility>

#include "importer/limits.h"

namespace spanlight::formats {
namespace {

template <typename Number, typename... Base>
std::optional<Number> parse(std::string_view text, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  text += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  for (int byte = trailing - 1; byte >= 0; --byte)
    text += static_cast<char>(0x80 | ((code >> (6 * byte)) & 0x3F));
}

/// Reads what follows a `\u`.
uint32_t take_code_point(std::string_view& rest) {
  const auto take_unit = [&rest] {
    const auto unit = parse<uint32_t>(rest.substr(0, 4), 16);
    if (!unit || rest.size() < 4) damaged("its JSON has a malformed escape");
    rest.remove_prefix(4);
    return *unit;
  };
  const uint32_t first = take_unit();
  if ((first & 0xF800) != 0xD800) return first;
  if (first >= 0xDC00 || !rest.starts_with("\\u")) return 0xFFFD;
  rest.remove_prefix(2);
  return 0x10000 + ((first & 0x3FF) << 10) + (take_unit() & 0x3FF);
}

std::string unescape(std::string_view rest) {
  constexpr std::string_view kLetters = "ntrbf";
  constexpr std::string_view kMeanings = "\n\t\r\b\f";
  std::string text;
  for (size_t slash = rest.find('\\'); slash != std::string_view::npos; slash = rest.find('\\')) {
    text += rest.substr(0, slash);
    const char letter = rest[slash + 1];
    rest.remove_prefix(slash + 2);
    if (letter == 'u') {
      append_utf8(text, take_code_point(rest));
    } else {
      const size_t known = kLetters.find(letter);
      text += known == std::string_view::npos ? letter : kMeanings[known];
    }
  }
  text += rest;
  return text;
}

/// Each value follows one of three letters. A table spares the loop a branch that cannot be predicted.
uint64_t most_values_in(std::string_view text) {
  std::array<uint8_t, UINT8_MAX + 1> leads_value{};
  leads_value[','] = leads_value['['] = leads_value['{'] = 1;
  uint64_t count = 0;
  for (const char letter : text) count += leads_value[static_cast<uint8_t>(letter)];
  return count;
}

Bytes owning(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {*owner, owner};
}

}  // namespace

class JsonParser {
 public:
  explicit JsonParser(std::string_view text) : text_(text) {}

  std::vector<JsonValue> parse_document() && {
    limits::kJsonBytes.check(text_.size());
    // Counting first refuses a flood of tiny values before they take memory.
    if (text_.size() > limits::kJsonValues.most) limits::kJsonValues.check(most_values_in(text_));
    values_.reserve(text_.size() / 16);
    parse_value({}, 0);
    skip_space();
    if (position_ != text_.size()) malformed();
    return std::move(values_);
  }

 private:
  using Kind = JsonValue::Kind;

  [[noreturn]] void malformed() const { damaged("its JSON is malformed at byte ", position_); }

  static bool is_space(char letter) {
    return letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r';
  }

  void skip_space() {
    while (position_ < text_.size() && is_space(text_[position_])) ++position_;
  }

  bool accept(char letter) {
    skip_space();
    if (position_ == text_.size() || text_[position_] != letter) return false;
    ++position_;
    return true;
  }

  void expect(char letter) {
    if (!accept(letter)) malformed();
  }

  /// Reads up to the closing quote, which is the first with an even run of backslashes before it.
  std::string_view parse_string() {
    const size_t start = position_;
    for (;;) {
      const size_t quote = text_.find('"', position_);
      if (quote == std::string_view::npos) malformed();
      position_ = quote + 1;
      size_t slashes = 0;
      while (text_[quote - 1 - slashes] == '\\') ++slashes;
      if (slashes % 2 == 0) return text_.substr(start, quote - start);
    }
  }

  /// A number's spelling is checked only when it is asked for.
  std::string_view parse_word() {
    const size_t start = position_;
    const auto ends_word = [](char letter) {
      return letter == ',' || letter == '}' || letter == ']' || is_space(letter);
    };
    while (position_ < text_.size() && !ends_word(text_[position_])) ++position_;
    if (position_ == start) malformed();
    return text_.substr(start, position_ - start);
  }

  static Kind kind_of_word(std::string_view word) {
    if (word == "null") return Kind::Null;
    return word == "true" || word == "false" ? Kind::Bool : Kind::Number;
  }

  void add(Kind kind, std::string_view key, std::string_view raw) {
    static_assert(limits::kJsonBytes.most <= UINT32_MAX &&
                  limits::kJsonValues.most < 1U << JsonValue::kExtentBits);
    JsonValue& value = values_.emplace_back();
    value.raw_start_ = raw.data();
    value.raw_size_ = static_cast<uint32_t>(raw.size());
    value.key_distance_ = key.empty() ? 0 : static_cast<uint32_t>(raw.data() - key.data());
    value.key_size_ = static_cast<uint32_t>(key.size());
    value.kind_ = static_cast<uint32_t>(kind);
  }

  void parse_children(char closer, int depth) {
    limits::kNesting.check(depth + 1);
    if (accept(closer)) return;
    for (bool more = true; more; more = accept(',')) {
      std::string_view key;
      if (closer == '}') {
        expect('"');
        key = parse_string();
        expect(':');
      }
      parse_value(key, depth + 1);
    }
    expect(closer);
  }

  void parse_value(std::string_view key, int depth) {
    const size_t index = values_.size();
    if (accept('"')) {
      add(Kind::Text, key, parse_string());
    } else if (accept('{')) {
      add(Kind::Object, key, text_.substr(position_, 0));
      parse_children('}', depth);
    } else if (accept('[')) {
      add(Kind::Array, key, text_.substr(position_, 0));
      parse_children(']', depth);
    } else {
      const std::string_view word = parse_word();
      add(kind_of_word(word), key, word);
    }
    values_[index].extent_ = static_cast<uint32_t>(values_.size() - index);
  }

  std::string_view text_;
  size_t position_ = 0;
  std::vector<JsonValue> values_;
};

JsonDocument::JsonDocument(Bytes text)
    : text_(std::move(text)), values_(JsonParser(text_.view).parse_document()) {}

JsonDocument::JsonDocument(std::string text) : JsonDocument(owning(std::move(text))) {}

void JsonValue::expect(Kind wanted, std::string_view what) const {
  if (kind() != wanted) damaged("'", raw_key(), "' in its JSON is not ", what);
}

bool JsonValue::flag() const {
  expect(Kind::Bool, "true or false");
  return raw() == "true";
}

int64_t JsonValue::integer() const {
  // Python counts a bool as an integer, and some releases write it so.
  if (kind() == Kind::Bool) return flag() ? 1 : 0;
  const auto value = parse<int64_t>(raw());
  if (!value) damaged("'", raw_key(), "' in its JSON is not a 64-bit integer");
  return *value;
}

double JsonValue::number() const {
  const auto value = parse<double>(raw());
  if (!value) damaged("'", raw_key(), "' in its JSON is not a number");
  return *value;
}

std::string JsonValue::text() const {
  expect(Kind::Text, "a string");
  return unescape(raw());
}

std::string JsonValue::key() const { return unescape(raw_key()); }

size_t JsonValue::size() const {
  size_t count = 0;
  for (Iterator child = begin(); child != end(); ++child) ++count;
  return count;
}

const JsonValue& JsonValue::at(size_t index) const {
  for (const JsonValue& child : *this) {
    if (index-- == 0) return child;
  }
  damaged("'", raw_key(), "' in its JSON is too short");
}

const JsonValue* JsonValue::find(std::string_view name) const {
  for (const JsonValue& child : *this) {
    if (child.raw_key() == name) return child.kind() == Kind::Null ? nullptr : &child;
  }
  return nullptr;
}

const JsonValue& JsonValue::operator[](std::string_view name) const {
  const JsonValue* member = find(name);
  if (member == nullptr) damaged("its JSON lacks '", name, "'");
  return *member;
}

const JsonValue& JsonValue::choice() const {
  for (const JsonValue& child : *this) {
    if (child.kind() != Kind::Null) return child;
  }
  damaged("'", raw_key(), "' in its JSON is empty");
}

}  // namespace spanlight::formats
