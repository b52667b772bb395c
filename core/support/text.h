// Builds and matches text, independent of the locale.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace spanlight {

/// The shortest spelling that reads back as the same number.
std::string to_string(double value);
/// `[1,3,224,224]`
std::string to_string(const std::vector<int64_t>& values);
std::string fixed(double value, int decimals);

template <typename Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_convertible_v<const Part&, std::string_view> || std::is_same_v<Part, char>) {
    text += part;
  } else if constexpr (std::is_integral_v<Part>) {
    text += std::to_string(part);
  } else {
    text += to_string(part);
  }
}

/// Points to anything that `append` takes. So the code that joins parts is compiled once, not for each
/// message.
class TextPart {
 public:
  TextPart(const char* text);
  template <typename Part>
  TextPart(const Part& part)
      : value_(&part), append_([](std::string& text, const void* value) {
          append(text, *static_cast<const Part*>(value));
        }) {}

  void append_to(std::string& text) const { append_(text, value_); }

 private:
  const void* value_;
  void (*append_)(std::string& text, const void* value);
};

std::string concatenate(std::initializer_list<TextPart> parts);

/// Joins strings, numbers and anything that has a `to_string`.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  return concatenate({TextPart(parts)...});
}

/// Only of ASCII letters.
std::string lowercase(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string> split(std::string_view text, char separator);

/// `*` matches any run of characters, dots included, and `?` any one.
bool matches_glob(std::string_view glob, std::string_view text);

}  // namespace spanlight
