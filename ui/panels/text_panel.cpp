#include "ui/panels/text_panel.h"

#include <QPainter>
#include <QTextBlock>
#include <algorithm>

#include "core/ir/text.h"
#include "ui/state/appearance.h"
#include "ui/state/open_model.h"
#include "ui/state/shared_selection.h"
#include "ui/style/syntax.h"
#include "ui/style/theme.h"
#include "ui/style/typeface.h"

namespace spanlight::ui {
namespace {

/// Colours a line when it first comes into sight. QSyntaxHighlighter would colour every line at once, which
/// takes many seconds for a large model.
void colour_line(QTextBlock block) {
  const int shade = theme().is_dark ? 1 : 0;
  if (block.userState() == shade) return;
  block.setUserState(shade);
  block.layout()->setFormats(syntax_colours(Language::Ir, block.text(), false));
  block.layout()->clearLayout();
}

}  // namespace

TextPanel::TextPanel(const OpenModel& model, SharedSelection& selection, const Appearance& appearance)
    : model_(model), selection_(selection), appearance_(appearance) {
  setReadOnly(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  setLineWrapMode(NoWrap);
  setFont(code_font(12));
  document()->setDocumentMargin(10);
  connect(&model, &OpenModel::changed, this, &TextPanel::mark_stale);
  connect(&appearance, &Appearance::naming_changed, this, &TextPanel::mark_stale);
  connect(&model, &OpenModel::stage_changed, this, [this] {
    if (stage_ != model_.stage()) mark_stale();
  });
  connect(&selection, &SharedSelection::changed, this, &TextPanel::follow_selection);
}

void TextPanel::mark_stale() {
  is_stale_ = true;
  if (isVisible()) catch_up();
}

void TextPanel::showEvent(QShowEvent* event) {
  QPlainTextEdit::showEvent(event);
  catch_up();
}

void TextPanel::catch_up() {
  if (std::exchange(is_stale_, false)) {
    stage_ = model_.stage();
    entry_by_line_.clear();
    QStringList lines;
    if (stage_) {
      for (const TextLine& line : to_lines(stage_->graph(), model_.info()->origins, appearance_.naming())) {
        // A line break in a model's text would shift all later lines from their nodes.
        const StageIndex::Entry* entry = line.node ? stage_->find(*line.node) : nullptr;
        lines.push_back(printable(line.text));
        entry_by_line_.push_back(entry);
      }
    }
    setPlainText(lines.join('\n'));
  }
  follow_selection(nullptr);
}

const Node* TextPanel::node_at(int line) const {
  if (is_stale_ || line >= std::ssize(entry_by_line_) || entry_by_line_[line] == nullptr) return nullptr;
  return entry_by_line_[line]->node;
}

bool TextPanel::is_highlighted(int line) const {
  return node_at(line) != nullptr && selection_.coverage().covers(*node_at(line));
}

void TextPanel::follow_selection(const QObject* picker) {
  viewport()->update();
  if (picker == this || is_stale_ || !stage_ || !isVisible()) return;
  const StageIndex::Entry* focus = selection_.current().focused_in(*stage_);
  // The focus comes first, then an op at home in the selection, then one that only shares in it.
  const StageIndex::Entry* best = focus;
  const auto is_at_home = [&](const StageIndex::Entry* entry) {
    return entry->is_op && selection_.coverage().covers(entry->home);
  };
  if (best == nullptr) {
    const std::vector<const StageIndex::Entry*> covered = selection_.coverage().entries_in(*stage_);
    if (covered.empty()) return;
    const auto at_home = std::ranges::find_if(covered, is_at_home);
    best = at_home != covered.end() ? *at_home : covered.front();
  }
  const auto line = static_cast<int>(std::ranges::find(entry_by_line_, best) - entry_by_line_.begin());
  if (line == std::ssize(entry_by_line_)) return;
  setTextCursor(QTextCursor(document()->findBlockByNumber(line)));
  centerCursor();
}

void TextPanel::pick_at_cursor() {
  const Node* node = node_at(textCursor().blockNumber());
  if (node != nullptr && !textCursor().hasSelection()) selection_.select(Selection::of(*stage_, *node), this);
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
    const StageIndex::Entry* focus = stage_ ? selection_.current().focused_in(*stage_) : nullptr;
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
      colour_line(block);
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
