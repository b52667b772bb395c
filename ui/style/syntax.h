// Colours a line of code in the current theme.
#pragma once

#include <QList>
#include <QTextLayout>
#include <cstdint>
#include <string_view>

namespace spanlight::ui {

/// `Facts` are lines of `name: value`.
enum class Language : uint8_t { Plain, Facts, Python, Ir, Loops, Llvm, Assembly, OpenCl, Ptx };

/// By a file's extension, without the dot. Code in any other language is plain.
Language language_of(std::string_view extension);

/// Each line stands alone, so only those in sight need be coloured. `is_in_text` says that it begins within a
/// Python string of several lines.
QList<QTextLayout::FormatRange> syntax_colours(Language language, const QString& line,
                                               bool is_in_text = false);

/// Whether such a string is open after `line`.
bool leaves_text_open(Language language, const QString& line, bool is_in_text);

}  // namespace spanlight::ui
