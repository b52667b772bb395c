#include "ui/panels/widgets.h"

#include <QHeaderView>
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

void draw_note(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index) {
  const int text_width = option.fontMetrics.horizontalAdvance(index.data().toString());
  const QRect room = option.rect.adjusted(kTextInset + text_width + kNoteGap, 1, 0, 0);
  if (room.width() < kLeastNoteWidth) return;
  painter.setFont(text_font(11));
  painter.setPen(theme().muted);
  painter.drawText(
      room, Qt::AlignVCenter | Qt::TextSingleLine,
      painter.fontMetrics().elidedText(index.data(kNoteRole).toString(), Qt::ElideRight, room.width()));
}

void draw_bar(QPainter& painter, const QRect& cell, double fraction) {
  QRectF bar(cell.left() + kTextInset, cell.bottom() - 2.5, cell.width() - (2 * kTextInset), 2.5);
  bar.setLeft(bar.right() - std::max(1.5, bar.width() * fraction));
  painter.setBrush(theme().heat(0.55));
  painter.drawRoundedRect(bar, 1, 1);
}

}  // namespace

QLabel* plain_label(const QString& text, const char* look) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  if (look != nullptr) label->setProperty(look, true);
  return label;
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                         const QModelIndex& index) const {
  QStyleOptionViewItem unfocused = option;
  unfocused.state.setFlag(QStyle::State_HasFocus, false);
  QStyledItemDelegate::paint(painter, unfocused, index);
  painter->save();
  painter->setRenderHint(QPainter::Antialiasing);
  if (!index.data(kNoteRole).toString().isEmpty()) draw_note(*painter, option, index);
  painter->setPen(Qt::NoPen);
  if (const double fraction = index.data(kBarRole).toDouble(); fraction > 0)
    draw_bar(*painter, option.rect, fraction);
  QPointF centre(option.rect.left() + kTextInset + kMarkRadius + 1, QRectF(option.rect).center().y());
  for (const QVariant& hue : index.data(kMarksRole).toList()) {
    painter->setBrush(theme().colour(static_cast<Hue>(hue.toInt())));
    painter->drawEllipse(centre, kMarkRadius, kMarkRadius);
    centre.rx() += (2 * kMarkRadius) + 2;
  }
  painter->restore();
}

LinkedTable::LinkedTable(Document& document) : document_(document) {
  sorted_.setSourceModel(&rows_);
  sorted_.setSortRole(kSortRole);
  setModel(&sorted_);
  setItemDelegate(new CellDelegate(this));
  setSelectionMode(NoSelection);
  setShowGrid(false);
  setTabKeyNavigation(false);
  setVerticalScrollMode(ScrollPerPixel);
  setSortingEnabled(true);
  sortByColumn(0, Qt::AscendingOrder);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(kRowHeight);
  verticalHeader()->setDefaultSectionSize(kRowHeight);
  connect(this, &QAbstractItemView::pressed, this, &LinkedTable::pick);
  connect(&document, &Document::selection_changed, this, &LinkedTable::follow_selection);
}

void LinkedTable::set_table(Table table) {
  rows_.set_table(std::move(table));
  follow_selection(nullptr);
}

void LinkedTable::pick(const QModelIndex& index) {
  if (index.isValid()) document_.select(rows_.selection_of(sorted_.mapToSource(index).row()), this);
}

void LinkedTable::keyPressEvent(QKeyEvent* event) {
  const int row = currentIndex().row();
  QTableView::keyPressEvent(event);
  if (currentIndex().row() != row) pick(currentIndex());
}

void LinkedTable::follow_selection(const QObject* picker) {
  rows_.set_coverage(document_.coverage());
  if (picker == this) return;
  for (int row = 0; row < sorted_.rowCount(); ++row) {
    const QModelIndex index = sorted_.index(row, 0);
    if (rows_.is_highlighted(sorted_.mapToSource(index).row())) return scrollTo(index, PositionAtTop);
  }
}

}  // namespace spanlight::ui
