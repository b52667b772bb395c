#include "ui/widgets/widgets.h"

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

QLabel* plain_label(const QString& text, const char* look) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  if (look != nullptr) label->setProperty(look, true);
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

void CellDelegate::draw_note(QPainter& painter, const QRect& room, const QString& note) const {
  if (note.isEmpty() || room.width() < kLeastNoteWidth) return;
  painter.setPen(theme().muted);
  draw_line(painter, text_font(11), room, note, Qt::AlignLeft, Qt::ElideRight);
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
              index.data(kNoteRole).toString());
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
  const std::vector<TableColumn> columns = table.columns;
  const bool is_first = rows_.columnCount() == 0;
  rows_.set_table(std::move(table));
  for (int column = 0; is_first && column < std::ssize(columns); ++column) {
    if (columns[column].width == 0) horizontalHeader()->setSectionResizeMode(column, QHeaderView::Stretch);
    if (columns[column].width > 0) setColumnWidth(column, columns[column].width);
  }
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
  // A panel sets its table again when it is shown.
  if (!isVisible()) return;
  rows_.set_coverage(document_.coverage());
  viewport()->update();
  if (picker == this) return;
  // A row that begins in the selection is a better place to go than one that many layers share.
  std::optional<std::pair<bool, int>> best;
  for (int source = 0; source < rows_.rowCount(); ++source) {
    if (!rows_.is_highlighted(source)) continue;
    const bool is_shared = !document_.coverage().covers(rows_.selection_of(source).spans.front());
    const std::pair place(is_shared, sorted_.mapFromSource(rows_.index(source, 0)).row());
    if (!best || place < *best) best = place;
  }
  if (best) scrollTo(sorted_.index(best->second, 0), PositionAtTop);
}

}  // namespace spanlight::ui
