// Turns a command into its words, and a word into text that `sh` reads back as that word.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace spanlight {

/// Blanks part the words, and quotes and backslashes work as in `sh`. Nothing is expanded: `$`, `~`, `*` and
/// `;` are letters like any other. Throws where a quote is left open.
std::vector<std::string> split_words(std::string_view command);

/// In quotes, unless it needs none.
std::string shell_quoted(std::string_view word);

}  // namespace spanlight
