#include "ui/panels/code_view.h"

#include <QPainter>
#include <QRegularExpression>
#include <QTextBlock>

#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kGutterInset = 8;
constexpr int kBarWidth = 3;
constexpr int kNoteGap = 22;
constexpr int kTabLetters = 8;

}  // namespace

class CodeView::Gutter final : public QWidget {
 public:
  explicit Gutter(CodeView* view) : QWidget(view), view_(view) {}

 private:
  void paintEvent(QPaintEvent* /*event*/) override { view_->paint_gutter(); }

  CodeView* view_;
};

CodeView::CodeView() : gutter_(new Gutter(this)) {
  setReadOnly(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  setLineWrapMode(NoWrap);
  setUndoRedoEnabled(false);
  setFont(code_font(12));
  setTabStopDistance(kTabLetters * QFontMetricsF(code_font(12)).horizontalAdvance(' '));
  document()->setDocumentMargin(6);
  connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
}

void CodeView::show_lines(QStringList lines, Language language) {
  static const QRegularExpression breaks(R"([\v\x{FDD0}\x{FDD1}])");
  language_ = language;
  begins_in_text_.assign(1, false);
  for (QString& line : lines) {
    line.replace(breaks, " ");
    begins_in_text_.push_back(leaves_text_open(language, line, begins_in_text_.back()));
  }
  setPlainText(lines.join('\n'));
  if (!look_of_) gutter_letters_ = static_cast<int>(QString::number(lines.size()).size());
  fit_gutter();
}

void CodeView::set_looks(std::function<LineLook(int)> look_of, int gutter_letters) {
  look_of_ = std::move(look_of);
  gutter_letters_ = gutter_letters;
  fit_gutter();
  viewport()->update();
}

LineLook CodeView::look_of(int line) const {
  if (document()->isEmpty()) return {};
  return look_of_ ? look_of_(line) : LineLook{QString::number(line + 1)};
}

void CodeView::go_to(int line) {
  setTextCursor(QTextCursor(document()->findBlockByNumber(line)));
  centerCursor();
}

void CodeView::fit_gutter() {
  const int width = (gutter_letters_ * fontMetrics().horizontalAdvance('0')) + (2 * kGutterInset);
  setViewportMargins(width, 0, 0, 0);
  gutter_->setGeometry(0, 0, width, height());
  gutter_->update();
}

void CodeView::for_lines_in_sight(const std::function<void(QTextBlock&, const QRectF&)>& visit) {
  for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
    QRectF line = blockBoundingGeometry(block).translated(contentOffset());
    if (line.top() > viewport()->height()) break;
    // The last block also holds the document's margin.
    if (block.layout()->lineCount() > 0) line.setHeight(block.layout()->boundingRect().height());
    visit(block, line);
  }
}

void CodeView::colour(QTextBlock& block) {
  const int shade = theme().is_dark ? 1 : 0;
  if (block.userState() == shade || document()->isEmpty()) return;
  block.setUserState(shade);
  block.layout()->setFormats(syntax_colours(language_, block.text(), begins_in_text_[block.blockNumber()]));
  document()->markContentsDirty(block.position(), block.length());
}

void CodeView::paint_gutter() {
  QPainter painter(gutter_);
  painter.setFont(code_font(11));
  painter.setPen(theme().muted);
  for_lines_in_sight([&](QTextBlock& block, const QRectF& line) {
    const LineLook look = look_of(block.blockNumber());
    const QRectF cell(0, line.top(), gutter_->width(), line.height());
    if (look.background.isValid()) painter.fillRect(cell, look.background);
    if (look.bar.isValid()) painter.fillRect(QRectF(0, cell.top(), kBarWidth, cell.height()), look.bar);
    painter.drawText(cell.adjusted(0, 0, -kGutterInset / 2.0, 0), Qt::AlignRight | Qt::AlignVCenter,
                     look.gutter);
  });
}

void CodeView::paintEvent(QPaintEvent* event) {
  for_lines_in_sight([this](QTextBlock& block, const QRectF&) { colour(block); });
  {
    QPainter painter(viewport());
    painter.setFont(text_font(11));
    painter.setPen(theme().muted);
    for_lines_in_sight([&](QTextBlock& block, const QRectF& line) {
      const LineLook look = look_of(block.blockNumber());
      const QRectF row(0, line.top(), viewport()->width(), line.height());
      if (look.background.isValid()) painter.fillRect(row, look.background);
      if (look.note.isEmpty() || block.layout()->lineCount() == 0) return;
      const double end = line.left() + block.layout()->lineAt(0).naturalTextRect().right();
      painter.drawText(row.adjusted(end + kNoteGap, 0, 0, 0), Qt::AlignVCenter | Qt::TextSingleLine,
                       look.note);
    });
  }
  QPlainTextEdit::paintEvent(event);
}

void CodeView::resizeEvent(QResizeEvent* event) {
  QPlainTextEdit::resizeEvent(event);
  fit_gutter();
}

void CodeView::mouseReleaseEvent(QMouseEvent* event) {
  QPlainTextEdit::mouseReleaseEvent(event);
  if (!textCursor().hasSelection() && !document()->isEmpty()) emit picked(current_line());
}

void CodeView::keyPressEvent(QKeyEvent* event) {
  const int line = current_line();
  QPlainTextEdit::keyPressEvent(event);
  if (current_line() != line && !textCursor().hasSelection()) emit picked(current_line());
}

}  // namespace spanlight::ui
