// How the window names and colours the precisions that ops and layers compute in.
#pragma once

#include <string>
#include <string_view>

#include "ui/logic/colouring.h"
#include "ui/logic/statistics.h"

namespace spanlight::ui {

/// The precision that goes without saying.
inline constexpr std::string_view kPlainPrecision = "float32";

/// Grey for a dtype that no rule can ask for, such as `int64`.
Hue precision_hue(std::string_view precision);
/// Whether a card should say it, as it does not for float32 or for the integers of indices and masks.
bool is_notable_precision(std::string_view precision);

/// That of the products, or `mixed` where they differ. Empty where there are none.
std::string precision_text(const Tally& tally);
/// `int8 87.2%, bfloat16 12.8%`, by the products' work, or the one precision that they all have.
std::string precision_shares_text(const Tally& tally);
/// That of the products with the most work. Empty where there are none.
std::string chief_precision(const Tally& tally);

/// `float32 → uint8`, or empty for an op that is no conversion.
std::string conversion_text(const StageIndex::Entry& entry);

}  // namespace spanlight::ui
