// The window's colours, fonts and icons, light and dark.
#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>
#include <QString>
#include <array>
#include <string>

#include "ui/logic/colouring.h"

namespace spanlight::ui {

struct Theme {
  bool is_dark = false;
  QColor window;
  /// Behind lists and cards.
  QColor surface;
  /// Behind the graph.
  QColor canvas;
  QColor border;
  QColor wire;
  QColor text;
  QColor muted;
  /// Means "selected", and nothing else in the graph.
  QColor accent;
  QColor warning;
  QColor error;
  std::array<QColor, kHueCount> hues;

  QColor colour(Hue hue) const { return hues.at(static_cast<size_t>(hue)); }
  /// A scale from 0 to 1 whose lightness runs one way, so that it reads without seeing colour.
  QColor heat(double fraction) const;
  /// The surface with a little of a colour.
  QColor tint(const QColor& colour, double amount) const;
  /// Behind a selected row or line.
  QColor selected() const { return tint(accent, 0.17); }
};

/// The theme that was last applied. Widgets learn of a new one through QEvent::PaletteChange.
const Theme& theme();
void apply_theme(bool dark);

QColor mix(const QColor& from, const QColor& to, double amount);
QFont text_font(int pixels, QFont::Weight weight = QFont::Normal);
QFont code_font(int pixels);
/// An icon of resources/icons, which follows the theme's text colour unless it has its own.
QIcon icon(const QString& name);

inline QString to_qt(const std::string& text) { return QString::fromStdString(text); }
/// Qt guesses whether a tooltip is HTML. This makes one that shows a model's text as it is.
QString plain_tooltip(const QString& text);

}  // namespace spanlight::ui
