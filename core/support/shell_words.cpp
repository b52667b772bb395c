#include "core/support/shell_words.h"

#include "core/support/error.h"

namespace spanlight {
namespace {

/// Whether a backslash within `quote`, which is 0 outside any, takes the meaning from `next`.
bool escapes(char quote, char next) {
  return quote == 0 || (quote == '"' && std::string_view("\"\\$`").find(next) != std::string_view::npos);
}

}  // namespace

std::vector<std::string> split_words(std::string_view command) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (size_t index = 0; index < command.size(); ++index) {
    const char letter = command[index];
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      is_in_word = false;
      continue;
    }
    if (!is_in_word) words.emplace_back();
    is_in_word = true;
    if (letter == '\\' && index + 1 < command.size() && escapes(quote, command[index + 1])) {
      words.back() += command[++index];
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  require(quote == 0, "A quote is left open in: ", command);
  return words;
}

std::string shell_quoted(std::string_view word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:/+";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos) return std::string(word);
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return text + '\'';
}

}  // namespace spanlight
