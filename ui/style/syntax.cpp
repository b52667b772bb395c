#include "ui/style/syntax.h"

#include <QRegularExpression>
#include <array>
#include <map>

#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

/// The rest of a longer line stays plain, which bounds the time that a pattern can take.
constexpr qsizetype kLongestLine = 2000;

constexpr const char* kNumber =
    R"((?<![\w.%])-?(?:0[xfd][0-9a-fA-F]+|\d+\.?\d*(?:[eE][-+]?\d+)?[fFuUlL]*)\b)";
constexpr const char* kQuoted = R"("(?:[^"\\]|\\.)*+")";
constexpr const char* kCall = R"(\b[A-Za-z_]\w*(?=\())";

/// A pattern for each kind of word. Where two match at one place, the earlier wins.
struct Grammar {
  QString quiet;
  QString text;
  QString keyword;
  QString type;
  QString action;
  QString number = kNumber;
};

QString words(QString list) { return R"(\b(?:)" + list.replace(' ', '|') + R"()\b)"; }

Grammar grammar_of(Language language) {
  switch (language) {
    case Language::Plain:
      return {.number = {}};
    case Language::Facts:
      return {.quiet = R"(^[^:]{1,40}:(?= |$))"};
    case Language::Python:
      return {"#.*", QString(R"re(""".*?(?:"""|$)|'''.*?(?:'''|$)|'(?:[^'\\]|\\.)*+'|)re") + kQuoted,
              words("and as assert break class continue def del elif else except finally for from if import "
                    "in is lambda not or pass raise return try while with yield None True False") +
                  R"(|^\s*@[\w.]+)",
              words("self int float bool str list tuple dict Tensor"), kCall};
    case Language::Ir:
      return {
          R"(^\s*%\d+ =| (?:on|via|in) \S+(?=.* from )| from )", R"((?<= from ).*)",       R"(^\s*return\b)",
          R"(\b(?:[fiuc]\d+|bf16|bool)\[[^\]]*\]\S*)",           R"((?<== )[^( ]+(?=\())", {}};
    case Language::Loops:
      return {{},
              {},
              words("kernel launch groups of where variable for in if else parallel unrolled input output "
                    "temporary zeros private local constant"),
              R"(\b(?:[fiu]\d+|bf16|bool|index)(?:x\d+)?\b)",
              kCall};
    case Language::Llvm:
      return {R"(;.*|![\w.]+|#\d+)", QString(R"(@[\w.$]+|^[\w.]+:|)") + kQuoted,
              words("define declare target attributes br ret switch unreachable label phi call tail to"),
              words(R"(void ptr half bfloat float double i\d+)"), R"((?<== )[a-z]+\b|(?<=^  )store\b)"};
    case Language::Assembly:
      return {R"((?:#|//) .*|^\s+\.\w+.*)", R"(^[\w.$]+:|\.L\w+)",
              R"(^\s+(?:j[a-z]+|retq?|callq?|bl?|b\.\w+|cbn?z)\b)",
              R"(%?\b(?:[xyz]mm\d+|k[0-7]|[vqsdwx]\d+|r\d+[dwb]?|[re](?:[a-d]x|[sd]i|[sbi]p))\b)",
              R"(^\s+[a-z][\w.]*)"};
    case Language::OpenCl:
      return {R"(//.*|/\*.*?\*/)", QString(R"(^\s*#.*|)") + kQuoted,
              words("for while if else return break continue const restrict volatile __attribute__ "
                    "(?:__)?(?:kernel|global|local|constant|private)"),
              words(R"(void bool size_t (?:u?(?:char|short|int|long)|half|float|double)\d*)"), kCall};
    case Language::Ptx:
      return {"//.*", R"(\$L\w+:?)", R"((?<![\w.])\.[a-z_]+\b|@!?%\w+|)" + words("bra ret"),
              R"(\.(?:[bfsu]\d+|pred)\b)", R"((?<![\w.%])[a-z][a-z0-9]*(?=\.\w))"};
  }
  return {};
}

constexpr std::array kKinds{"quiet", "text", "keyword", "type", "action", "number"};

QRegularExpression compile(Language language) {
  const Grammar grammar = grammar_of(language);
  const std::array patterns{grammar.quiet, grammar.text,   grammar.keyword,
                            grammar.type,  grammar.action, grammar.number};
  QStringList choices;
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    choices << QString("(?<") + kKinds.at(kind) + '>' +
                   (patterns.at(kind).isEmpty() ? "(?!)" : patterns.at(kind)) + ')';
  }
  return QRegularExpression(choices.join('|'));
}

const QRegularExpression& pattern_of(Language language) {
  static const auto patterns = [] {
    std::array<QRegularExpression, static_cast<size_t>(Language::Ptx) + 1> all;
    for (size_t index = 0; index < all.size(); ++index) all.at(index) = compile(static_cast<Language>(index));
    return all;
  }();
  return patterns.at(static_cast<size_t>(language));
}

/// In the order of kKinds. A hue moves towards the text's colour until it reads as text.
std::array<QColor, kKinds.size()> inks() {
  const Theme& colours = theme();
  const auto ink = [&](Hue hue, double on_light, double on_dark) {
    return mix(colours.colour(hue), colours.text, colours.is_dark ? on_dark : on_light);
  };
  return {colours.muted,
          colours.warning,
          ink(Hue::Purple, 0.3, 0.1),
          ink(Hue::Green, 0.25, 0.25),
          ink(Hue::Blue, 0, 0.35),
          ink(Hue::Vermilion, 0.15, 0.3)};
}

const QRegularExpression& triple_quotes() {
  static const QRegularExpression quotes(R"("""|''')");
  return quotes;
}

}  // namespace

QList<QTextLayout::FormatRange> syntax_colours(Language language, const QString& line, bool is_in_text) {
  const auto colours = inks();
  QList<QTextLayout::FormatRange> ranges;
  const auto add = [&](qsizetype start, qsizetype length, const QColor& ink) {
    QTextCharFormat format;
    format.setForeground(ink);
    ranges.push_back({static_cast<int>(start), static_cast<int>(length), format});
  };
  qsizetype start = 0;
  if (is_in_text) {
    const QRegularExpressionMatch end = triple_quotes().match(line);
    start = end.hasMatch() ? end.capturedEnd() : line.size();
    add(0, start, colours[1]);
  }
  const QString head = line.left(kLongestLine);
  for (const QRegularExpressionMatch& match : pattern_of(language).globalMatch(head, start)) {
    add(match.capturedStart(), match.capturedLength(), colours.at(match.lastCapturedIndex() - 1));
  }
  return ranges;
}

Language language_of(std::string_view extension) {
  static const std::map<std::string_view, Language> kLanguages{
      {"txt", Language::Facts},  {"loops", Language::Loops}, {"ll", Language::Llvm},
      {"s", Language::Assembly}, {"cl", Language::OpenCl},   {"ptx", Language::Ptx}};
  const auto found = kLanguages.find(extension);
  return found == kLanguages.end() ? Language::Plain : found->second;
}

bool leaves_text_open(Language language, const QString& line, bool is_in_text) {
  if (language != Language::Python) return false;
  for (auto quotes = triple_quotes().globalMatch(line); quotes.hasNext(); quotes.next())
    is_in_text = !is_in_text;
  return is_in_text;
}

}  // namespace spanlight::ui
