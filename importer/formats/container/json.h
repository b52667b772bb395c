// Reads JSON as Python writes it, bare `NaN` and `Infinity` included, without copying its text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importer/formats/container/bytes.h"

namespace spanlight::formats {

/// One value of a JsonDocument. A value's descendants follow it directly in memory, so it is only ever
/// used by reference. Each accessor throws `Damaged` where the value is of another kind.
class JsonValue {
 public:
  enum class Kind : uint8_t { Null, Bool, Number, Text, Array, Object };

  class Iterator {
   public:
    explicit Iterator(const JsonValue* value) : value_(value) {}
    const JsonValue& operator*() const { return *value_; }
    void operator++() { value_ += value_->extent_; }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonValue* value_;
  };

  JsonValue() = default;
  JsonValue(JsonValue&&) = default;
  JsonValue& operator=(JsonValue&&) = default;

  Kind kind() const { return static_cast<Kind>(kind_); }
  bool flag() const;
  int64_t integer() const;
  /// Also reads the strings "NaN" and "Infinity".
  double number() const;
  std::string text() const;
  /// The spelling in the document, with its escapes.
  std::string_view raw() const { return {raw_start_, raw_size_}; }

  /// The name of an object's member, decoded and as spelled.
  std::string key() const;
  std::string_view raw_key() const { return {raw_start_ - key_distance_, key_size_}; }

  /// The elements of an array, or the members of an object.
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + extent_); }
  size_t size() const;
  const JsonValue& at(size_t index) const;
  /// Null for a member that is absent or null.
  const JsonValue* find(std::string_view name) const;
  const JsonValue& operator[](std::string_view name) const;
  /// The one member of an object that stands for a tagged union.
  const JsonValue& choice() const;

 private:
  friend class JsonParser;
  static constexpr int kExtentBits = 29;

  void expect(Kind wanted, std::string_view what) const;

  // A large model has millions of values, so each is kept small. The limits on JSON keep these in range.
  const char* raw_start_ = nullptr;
  /// 0 for an array or object.
  uint32_t raw_size_ = 0;
  /// The key starts so many bytes before the value.
  uint32_t key_distance_ = 0;
  uint32_t key_size_ = 0;
  /// This value and its descendants.
  uint32_t extent_ : kExtentBits = 1;
  uint32_t kind_ : 32 - kExtentBits = 0;
};

class JsonDocument {
 public:
  explicit JsonDocument(Bytes text);
  explicit JsonDocument(std::string text);
  const JsonValue& root() const { return values_.front(); }

 private:
  Bytes text_;
  std::vector<JsonValue> values_;
};

}  // namespace spanlight::formats
