// A form of JSON for values with very many parts, such as a graph: one string of numbers, one of names, and a
// table of the texts that repeat. With a JSON value for each part, a large model took more time and memory to
// send than to compile.
//
// A number is written in digits of five bits, the lowest first, with its sign as the lowest bit of all. Each
// digit is a letter of base64's alphabet, from the upper half where another follows. So 0, -1, 1 and 16 are:
//
//     {"texts": [], "names": "", "numbers": "ABCgB"}
//
// A name is two numbers: how many of its letters come next in `names`, and how many before those it shares
// with the last name. `fc.weight` and `fc.bias` are 9, 0, 4 and 3, with "fc.weightbias".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/ir/attribute.h"
#include "core/protocol/fields.h"

namespace spanlight {

class FlatWriter {
 public:
  void number(int64_t value);
  template <typename Enum>
  void choice(Enum value) {
    number(static_cast<int64_t>(value));
  }
  template <typename Tag>
  void id(Id<Tag> value) {
    number(value.value);
  }
  /// Equal texts stand in the table once.
  void text(std::string_view value);
  /// For a text that hardly repeats, and so is not worth looking for.
  void name(std::string_view value);
  /// Writes how many there are, and then has `write` write each.
  template <typename Items, typename Write>
  void list(const Items& items, const Write& write) {
    number(std::ssize(items));
    for (const auto& item : items) write(item);
  }
  void numbers(const std::vector<int64_t>& values);
  void type(const TensorType& value);

  Json finish() &&;

 private:
  std::string numbers_;
  std::string names_;
  std::string last_name_;
  Json texts_ = Json::array();
  /// The keys point into `texts_`, whose strings never move.
  std::unordered_map<std::string_view, int64_t> text_numbers_;
};

/// Reads what a FlatWriter wrote, in the same order. Throws where it finds anything else.
class FlatReader {
 public:
  /// `json` must outlive it.
  explicit FlatReader(const Json& json);

  int64_t number();
  /// One from 0 to `most`.
  int64_t number_up_to(int64_t most);
  template <typename Enum>
  Enum choice(Enum last) {
    return static_cast<Enum>(number_up_to(static_cast<int64_t>(last)));
  }
  template <typename Identity>
  Identity id() {
    return {static_cast<uint32_t>(number_up_to(UINT32_MAX))};
  }
  const std::string& text();
  std::string name();
  /// The length of a list.
  size_t count() { return number_up_to(std::ssize(rest_)); }
  template <typename Read>
  auto list(const Read& read) {
    std::vector<decltype(read())> items;
    const size_t length = count();
    items.reserve(length);
    while (items.size() < length) items.push_back(read());
    return items;
  }
  std::vector<int64_t> numbers();
  TensorType type();

 private:
  std::string_view rest_;
  std::string_view names_;
  std::string last_name_;
  const Json::array_t* texts_;
};

}  // namespace spanlight
