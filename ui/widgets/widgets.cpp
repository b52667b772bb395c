#include "ui/widgets/widgets.h"

#include <QAction>
#include <QPainter>

#include "ui/models/roles.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kTextInset = 5;
constexpr int kNoteGap = 9;
constexpr int kLeastNoteWidth = 36;
constexpr int kRowHeight = 23;
constexpr double kMarkRadius = 3.5;
constexpr int kMarkPitch = 8;
constexpr size_t kMostTextsKept = 4000;

void draw_bar(QPainter& painter, const QRect& cell, double fraction) {
  QRectF bar = cell.adjusted(3, 4, -2, -4);
  bar.setWidth(std::max(1.5, bar.width() * std::min(fraction, 1.0)));
  painter.setBrush(theme().tint(theme().colour(Hue::Orange), theme().is_dark ? 0.42 : 0.5));
  painter.drawRoundedRect(bar, 2, 2);
}

/// Returns where the dots end.
int draw_marks(QPainter& painter, const QRect& cell, const QVariantList& hues) {
  int left = cell.left() + kTextInset;
  for (const QVariant& hue : hues) {
    painter.setBrush(theme().colour(static_cast<Hue>(hue.toInt())));
    painter.drawEllipse(QPointF(left + kMarkRadius, QRectF(cell).center().y()), kMarkRadius, kMarkRadius);
    left += kMarkPitch;
  }
  return left;
}

}  // namespace

QAction* make_action(const QString& id, const QString& text, const QKeySequence& keys, QObject* parent,
                     std::function<void()> act) {
  auto* action = new QAction(text, parent);
  action->setObjectName(id);
  action->setShortcut(keys);
  action->setIconVisibleInMenu(false);
  QObject::connect(action, &QAction::triggered, parent, std::move(act));
  return action;
}

QAction* make_separator(QObject* parent) {
  auto* separator = new QAction(parent);
  separator->setSeparator(true);
  return separator;
}

QLabel* plain_label(const QString& text, const char* look) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  if (look != nullptr) label->setProperty(look, true);
  return label;
}

QLabel* message_label() {
  QLabel* label = plain_label({}, "quiet");
  label->setAlignment(Qt::AlignCenter);
  label->setWordWrap(true);
  label->setContentsMargins(24, 0, 24, 0);
  label->setSizePolicy({QSizePolicy::Ignored, QSizePolicy::Ignored});
  return label;
}

LineLabel::LineLabel(const char* name) {
  setObjectName(name);
  setTextFormat(Qt::PlainText);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void LineLabel::show_text(const std::string& text, const std::string& explanation) {
  setText(to_qt(text).replace('\n', ' '));
  setToolTip(plain_tooltip(to_qt(explanation.empty() ? text : text + "\n\n" + explanation)));
}

void LineLabel::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.drawText(contentsRect(), Qt::AlignVCenter | Qt::TextSingleLine,
                   fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

LineLabel* quiet_line(const char* name) {
  auto* label = new LineLabel(name);
  label->setProperty("quiet", true);
  return label;
}

int CellDelegate::draw_line(QPainter& painter, const QFont& font, const QRect& room, const QString& text,
                            Qt::Alignment alignment, Qt::TextElideMode mode) const {
  Typeface& face = typefaces_.try_emplace(font, font).first->second;
  if (face.texts_known() > kMostTextsKept) face = Typeface(font);
  const std::string whole = text.toStdString();
  const std::string shown = face.elided(whole, room.width(), mode);
  const double spare = room.width() - face.width(shown);
  double indent = alignment.testFlag(Qt::AlignHCenter) ? spare / 2 : 0;
  if (alignment.testFlag(Qt::AlignRight)) indent = spare;
  face.draw(painter, QPoint(room.left() + qRound(indent), face.baseline_in(room)), shown);
  return qRound(face.width(whole));
}

void CellDelegate::draw_note(QPainter& painter, const QRect& room, const QString& note,
                             Qt::TextElideMode mode) const {
  if (note.isEmpty() || room.width() < kLeastNoteWidth) return;
  painter.setPen(theme().muted);
  draw_line(painter, text_font(11), room, note, Qt::AlignLeft, mode);
}

void CellDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
  QStyledItemDelegate::initStyleOption(option, index);
  if (!index.data(kPathRole).toBool()) return;
  option->textElideMode = Qt::ElideLeft;
  option->features.setFlag(QStyleOptionViewItem::WrapText, false);
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                         const QModelIndex& index) const {
  QStyleOptionViewItem cell = option;
  initStyleOption(&cell, index);
  painter->save();
  painter->fillRect(cell.rect,
                    cell.state.testFlag(QStyle::State_Selected) ? theme().selected() : cell.backgroundBrush);
  painter->setRenderHint(QPainter::Antialiasing);
  painter->setPen(Qt::NoPen);
  if (const double fraction = index.data(kBarRole).toDouble(); fraction > 0)
    draw_bar(*painter, cell.rect, fraction);
  const QVariantList marks = index.data(kMarksRole).toList();
  QRect room = cell.rect.adjusted(0, 0, -kTextInset, 0);
  room.setLeft(draw_marks(*painter, cell.rect, marks) + (marks.isEmpty() ? 0 : kTextInset));
  painter->setFont(cell.font);
  painter->setPen(cell.palette.text().color());
  if (cell.features.testFlag(QStyleOptionViewItem::WrapText)) {
    painter->drawText(room, static_cast<int>(cell.displayAlignment) | Qt::TextWordWrap, cell.text);
  } else {
    const int width =
        draw_line(*painter, cell.font, room, cell.text, cell.displayAlignment, cell.textElideMode);
    draw_note(*painter, cell.rect.adjusted(kTextInset + width + kNoteGap, 1, 0, 0),
              index.data(kNoteRole).toString(), cell.textElideMode);
  }
  painter->restore();
}

}  // namespace spanlight::ui
