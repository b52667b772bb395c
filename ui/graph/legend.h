// Says what the graph's colours and outlines mean, in a strip of its own that covers nothing.
#pragma once

#include <QWidget>
#include <vector>

#include "ui/graph/card_painter.h"

namespace spanlight::ui {

class Legend {
 public:
  Legend() = default;
  explicit Legend(const Picture& picture);

  /// The entries' texts, in order.
  QStringList texts() const;
  /// Entries wrap onto further lines.
  int height_for(double width) const;
  void paint(QPainter& painter, const QRectF& strip) const;

 private:
  enum class Symbol : uint8_t { Colours, DashedOutline, Letter, Tag, None };
  struct Entry {
    QString text;
    /// One colour, or the steps of a scale.
    std::vector<QColor> swatch;
    Symbol symbol = Symbol::Colours;
    QString letter;
  };

  void add_colours(const Picture& picture);
  void add_symbols(const Scene& scene);
  static double symbol_width(const Entry& entry);
  void paint_symbol(QPainter& painter, const Entry& entry, const QRectF& frame) const;

  /// Each entry's top left corner.
  std::vector<QPointF> positions(double width) const;

  const Theme* colours_ = &theme();
  std::vector<Entry> entries_;
};

class LegendBar final : public QWidget {
 public:
  using QWidget::QWidget;
  const Legend& legend() const { return legend_; }
  void set_legend(Legend legend);

 private:
  void paintEvent(QPaintEvent* event) override;

  Legend legend_;
};

}  // namespace spanlight::ui
