// What a verification says of each op, in grades and in words.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ui/logic/colouring.h"
#include "ui/logic/selection.h"

namespace spanlight {
struct Comparison;
struct VerifyReport;
}  // namespace spanlight

namespace spanlight::ui {

/// From best to worst. What cannot be compared ranks above a match, so that a layer which holds some of each
/// is not said to match.
enum class Grade : uint8_t { Unchecked, Matches, NearTolerance, NotComparable, Diverges, NotFinite };

/// Null is Unchecked.
Grade grade_of(const Comparison* comparison);
Category category_of(Grade grade);
/// `error 2.1e-07`, `diverges by 0.031`, `NaN`, `infinite`, `not comparable`. Empty where it is unchecked.
std::string badge_text(const Comparison* comparison);
/// Two significant digits.
std::string error_text(double error);

/// Either may be null.
const Comparison* worse(const Comparison* left, const Comparison* right);
/// For each entry of a stage its kernel's comparison or, in a stage without that kernel, the worst of the
/// kernels that came from its home. Null where there is none.
std::vector<const Comparison*> comparisons_by_entry(const VerifyReport& report, const StageIndex& stage);
const Comparison* comparison_of(const VerifyReport& report, const StageIndex::Entry& entry);
const Comparison* worst_comparison(const VerifyReport& report, const Coverage& coverage);

}  // namespace spanlight::ui
