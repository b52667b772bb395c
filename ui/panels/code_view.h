// Read-only code with syntax colours, a gutter and marked lines.
#pragma once

#include <QPlainTextEdit>
#include <functional>
#include <vector>

#include "ui/style/syntax.h"

namespace spanlight::ui {

struct LineLook {
  QString gutter;
  /// Each is left out where it is not valid. The bar stands at the line's left edge.
  QColor background;
  QColor bar;
  /// Quiet words after the line's end.
  QString note;
};

/// Lines count from 0. Only those in sight are coloured, so a long text shows at once.
class CodeView final : public QPlainTextEdit {
  Q_OBJECT

 public:
  CodeView();

  /// A line break within a line becomes a space, so that no model's text shifts the later lines.
  void show_lines(QStringList lines, Language language);
  /// Without it, the lines are numbered. `gutter_letters` is the length of the longest gutter text.
  void set_looks(std::function<LineLook(int line)> look_of, int gutter_letters);
  void go_to(int line);

  int current_line() const { return textCursor().blockNumber(); }
  LineLook look_of(int line) const;

 signals:
  /// By a click, or a move of the cursor by key.
  void picked(int line);

 private:
  class Gutter;

  void for_lines_in_sight(const std::function<void(QTextBlock&, const QRectF&)>& visit);
  void fit_gutter();
  void paint_gutter();
  void colour(QTextBlock& block);

  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

  QWidget* gutter_;
  int gutter_letters_ = 0;
  Language language_ = Language::Plain;
  std::vector<bool> begins_in_text_;
  std::function<LineLook(int)> look_of_;
};

}  // namespace spanlight::ui
