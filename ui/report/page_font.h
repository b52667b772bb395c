// How wide a text is on the page, where no font is at hand to measure.
#pragma once

#include <string>

#include "ui/logic/graph/card_geometry.h"

namespace spanlight::ui {

/// The script measures this, and makes its letters smaller where the reader's font is wider.
inline constexpr const char* kFontSample = "attention.output Conv2d weight 64×3×7×7";

/// In a usual sans-serif.
double page_text_width(Font font, const std::string& text);

}  // namespace spanlight::ui
