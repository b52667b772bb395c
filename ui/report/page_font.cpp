#include "ui/report/page_font.h"

#include <array>
#include <string_view>

namespace spanlight::ui {
namespace {

struct LetterWidth {
  std::string_view letters;
  /// Over the font's size.
  double width = 0;
};

constexpr double kUsualWidth = 0.57;
constexpr std::array<LetterWidth, 6> kLetterWidths{{{"ijl .,:;'!|I", 0.28},
                                                    {"ftr()[]-/", 0.38},
                                                    {"cksvxyzJ_*", 0.51},
                                                    {"ABCDEFGHKLNOPQRSTUVXYZ&#", 0.68},
                                                    {"w", 0.78},
                                                    {"mMW%@", 0.88}}};

double letter_width(char letter) {
  // In UTF-8, a character of two bytes is as wide as a letter, and a longer one as an arrow or an ideograph.
  const auto byte = static_cast<unsigned char>(letter);
  if (byte >= 0xE0) return 1;
  if (byte >= 0x80 && byte < 0xC0) return 0;
  for (const auto& [letters, width] : kLetterWidths) {
    if (letters.find(letter) != std::string_view::npos) return width;
  }
  return kUsualWidth;
}

}  // namespace

double page_text_width(Font font, const std::string& text) {
  // A title is 13 pixels high, and bold.
  constexpr std::array kSizes{14.0, 11.0, 10.0};
  double width = 0;
  for (const char letter : text) width += letter_width(letter);
  return width * kSizes.at(static_cast<size_t>(font));
}

}  // namespace spanlight::ui
