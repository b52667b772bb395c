#include "ui/panels/text_panel.h"

#include <QPainter>
#include <QRegularExpression>
#include <QSyntaxHighlighter>
#include <QTextBlock>

#include "core/ir/text.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

class IrColours final : public QSyntaxHighlighter {
 public:
  using QSyntaxHighlighter::QSyntaxHighlighter;

 private:
  void highlightBlock(const QString& line) override {
    const QRegularExpressionMatch match = parts_.match(line);
    if (!match.hasMatch()) return;
    const Theme& colours = theme();
    const auto colour = [&](const char* part, const QColor& ink) {
      setFormat(static_cast<int>(match.capturedStart(part)), static_cast<int>(match.capturedLength(part)),
                ink);
    };
    colour("name", colours.muted);
    colour("op", mix(colours.colour(Hue::Blue), colours.text, colours.is_dark ? 0.35 : 0));
    colour("type", mix(colours.colour(Hue::Green), colours.text, 0.25));
    colour("place", colours.muted);
    colour("spans", colours.warning);
  }

  QRegularExpression parts_{
      R"(^\s*(?<name>%\d+ =) (?<op>[^(]*)\(.*\)(?<type> : .*?)?(?<place>( (on|via|in) \S+)* from )(?<spans>.*)$)"};
};

}  // namespace

TextPanel::TextPanel(Document& document)
    : document_(document), colours_(new IrColours(QPlainTextEdit::document())) {
  setReadOnly(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  setLineWrapMode(NoWrap);
  setFont(code_font(12));
  QPlainTextEdit::document()->setDocumentMargin(10);
  connect(&document, &Document::model_changed, this, &TextPanel::mark_stale);
  connect(&document, &Document::naming_changed, this, &TextPanel::mark_stale);
  connect(&document, &Document::stage_changed, this, [this] {
    if (stage_ != document_.stage()) mark_stale();
  });
  connect(&document, &Document::selection_changed, this, &TextPanel::follow_selection);
}

void TextPanel::mark_stale() {
  is_stale_ = true;
  if (isVisible()) catch_up();
}

void TextPanel::showEvent(QShowEvent* event) {
  QPlainTextEdit::showEvent(event);
  catch_up();
}

void TextPanel::changeEvent(QEvent* event) {
  QPlainTextEdit::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) colours_->rehighlight();
}

void TextPanel::catch_up() {
  if (std::exchange(is_stale_, false)) {
    stage_ = document_.stage();
    node_by_line_.clear();
    QStringList lines;
    if (stage_) {
      for (const TextLine& line : to_lines(stage_->graph(), document_.model()->origins, document_.naming())) {
        // A line break in a model's text would shift all later lines from their nodes.
        static const QRegularExpression breaks("\\R");
        lines.push_back(to_qt(line.text).replace(breaks, " "));
        node_by_line_.push_back(line.node);
      }
    }
    setPlainText(lines.join('\n'));
  }
  follow_selection(nullptr);
}

const Node* TextPanel::node_at(int line) const {
  if (is_stale_ || line >= std::ssize(node_by_line_) || !node_by_line_[line]) return nullptr;
  return stage_->find(*node_by_line_[line])->node;
}

bool TextPanel::is_highlighted(int line) const {
  return node_at(line) != nullptr && document_.coverage().covers(*node_at(line));
}

void TextPanel::follow_selection(const QObject* picker) {
  viewport()->update();
  if (picker == this || is_stale_ || !stage_ || !isVisible()) return;
  const Stage::Entry* focus = document_.selection().focused_in(*stage_);
  // The focus comes first, then an op at home in the selection, then one that only shares in it.
  const auto claim = [&](int line) {
    if (!is_highlighted(line)) return 0;
    if (focus != nullptr && node_at(line) == focus->node) return 3;
    return is_op(*node_at(line)) && document_.coverage().covers(node_at(line)->home()) ? 2 : 1;
  };
  int best = 0;
  for (int line = 1; line < std::ssize(node_by_line_); ++line) {
    if (claim(line) > claim(best)) best = line;
  }
  if (claim(best) == 0) return;
  setTextCursor(QTextCursor(QPlainTextEdit::document()->findBlockByNumber(best)));
  centerCursor();
}

void TextPanel::pick_at_cursor() {
  const Node* node = node_at(textCursor().blockNumber());
  if (node != nullptr && !textCursor().hasSelection()) document_.select(Selection::of(*stage_, *node), this);
}

void TextPanel::mouseReleaseEvent(QMouseEvent* event) {
  QPlainTextEdit::mouseReleaseEvent(event);
  pick_at_cursor();
}

void TextPanel::keyPressEvent(QKeyEvent* event) {
  const int line = textCursor().blockNumber();
  QPlainTextEdit::keyPressEvent(event);
  if (textCursor().blockNumber() != line) pick_at_cursor();
}

void TextPanel::paintEvent(QPaintEvent* event) {
  {
    QPainter painter(viewport());
    const Stage::Entry* focus = stage_ ? document_.selection().focused_in(*stage_) : nullptr;
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
      const QRectF line = blockBoundingGeometry(block).translated(contentOffset());
      if (line.top() > viewport()->height()) break;
      if (!is_highlighted(block.blockNumber())) continue;
      painter.fillRect(QRectF(0, line.top(), viewport()->width(), line.height()), theme().selected());
      if (focus != nullptr && focus->node == node_at(block.blockNumber())) {
        painter.fillRect(QRectF(0, line.top(), 3, line.height()), theme().accent);
      }
    }
  }
  QPlainTextEdit::paintEvent(event);
}

}  // namespace spanlight::ui
