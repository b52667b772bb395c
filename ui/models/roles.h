// The item roles that the window's models share.
#pragma once

#include <Qt>

namespace spanlight::ui {

/// A number or text to sort by, where the shown text would sort wrongly.
inline constexpr int kSortRole = Qt::UserRole;
/// The text that a filter looks in.
inline constexpr int kFilterRole = Qt::UserRole + 1;
/// Quiet text after the shown text.
inline constexpr int kNoteRole = Qt::UserRole + 2;
/// The length of a bar behind the text, from 0 to 1.
inline constexpr int kBarRole = Qt::UserRole + 3;
/// A list of Hue numbers, drawn as dots before the text.
inline constexpr int kMarksRole = Qt::UserRole + 4;
/// True for a path, which stays on one line and loses its start where it is too long.
inline constexpr int kPathRole = Qt::UserRole + 5;

}  // namespace spanlight::ui
