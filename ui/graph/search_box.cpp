#include "ui/graph/search_box.h"

#include <QAction>
#include <QApplication>
#include <QKeyEvent>
#include <QListView>
#include <QPainter>
#include <QVBoxLayout>
#include <algorithm>

#include "core/support/text.h"
#include "ui/logic/search.h"
#include "ui/logic/wording.h"
#include "ui/models/roles.h"
#include "ui/state/open_model.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/style/typeface.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr int kLeastBoxWidth = 110;
constexpr int kUsualWidth = 200;
constexpr int kSheetWidth = 520;
constexpr int kRowHeight = 24;
constexpr int kShownRows = 10;
constexpr int kPauseMs = 150;
constexpr size_t kInstantNodes = 20'000;

constexpr const char* kHelp =
    "Type a part of any name, or ask for a field. All words must hold.\n"
    "scope:*.attention   class:Conv2d   op:matmul   source:linear_5\n"
    "shape:1x*x768   dtype:int64   device:cuda:0   backend:dnnl\n"
    "precision:int8   kernel:conv*";

}  // namespace

class SearchBox::MatchModel final : public QAbstractListModel {
 public:
  using QAbstractListModel::QAbstractListModel;

  void find(const OpenModel& model, const QString& query) {
    beginResetModel();
    info_ = model.info();
    stage_ = model.stage();
    matches_ = info_ ? search(info_->origins, stage_.get(), query.toStdString()) : std::vector<Match>{};
    endResetModel();
  }

  Selection selection(int first, int count) const {
    return selection_of(stage_.get(), std::span(matches_).subspan(first, count));
  }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(matches_.size());
  }

  QVariant data(const QModelIndex& index, int role) const override {
    if (role == Qt::SizeHintRole) return QSize(0, kRowHeight);
    if (role != Qt::DisplayRole && role != kNoteRole) return {};
    const Match& match = matches_.at(index.row());
    const Scope& scope = info_->origins[match.scope];
    if (match.entry == nullptr) return printable(role == kNoteRole ? scope.class_name : scope.path);
    const Node& node = *match.entry->node;
    if (role == Qt::DisplayRole) return printable(node_title(node));
    std::vector<std::string> notes{match.entry->is_op ? info_->origins.name(node.home()) : ""};
    if (!node.results.empty()) notes.push_back(shape_text(node.type(), node.results.front().labels));
    if (node.device.is_constrained()) notes.push_back(to_string(node.device));
    std::erase(notes, "");
    return printable(join(notes, " · "));
  }

 private:
  std::shared_ptr<const ModelInfo> info_;
  std::shared_ptr<const StageIndex> stage_;
  std::vector<Match> matches_;
};

SearchBox::SearchBox(const OpenModel& model, SharedSelection& selection)
    : model_(model),
      selection_(selection),
      matches_model_(new MatchModel(this)),
      sheet_(new QFrame(this)),
      list_(new QListView),
      footer_(plain_label({}, "quiet")) {
  setObjectName("search");
  setPlaceholderText("Search");
  setToolTip("Search layers and ops (Ctrl+K)");
  setMinimumWidth(kLeastBoxWidth);
  setMaximumWidth(kUsualWidth);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  setFocusPolicy(Qt::StrongFocus);
  addAction(icon("search"), LeadingPosition);

  list_->setObjectName("matches");
  list_->setModel(matches_model_);
  list_->setItemDelegate(new CellDelegate(list_));
  list_->setTextElideMode(Qt::ElideLeft);
  list_->setUniformItemSizes(true);
  list_->setFrameShape(QFrame::NoFrame);
  list_->setFocusPolicy(Qt::NoFocus);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  footer_->setObjectName("match_count");
  footer_->setFont(text_font(12));
  footer_->setContentsMargins(5, 5, 5, 3);
  sheet_->setObjectName("search_sheet");
  sheet_->setStyleSheet(
      "#search_sheet { background: palette(base); border: 1px solid palette(placeholder-text); "
      "border-radius: 6px; }");
  sheet_->setAttribute(Qt::WA_NoMousePropagation);
  sheet_->hide();
  auto* layout = new QVBoxLayout(sheet_);
  layout->setContentsMargins(4, 4, 4, 4);
  layout->setSpacing(0);
  layout->addWidget(list_);
  layout->addWidget(footer_);

  commands_ = {
      make_action("go.search", "&Search", {"Ctrl+K"}, this, [this] { begin(); }),
      make_action("go.next_match", "&Next Match", {"F3"}, this, [this] { step(1); }),
      make_action("go.previous_match", "Pre&vious Match", {"Shift+F3"}, this, [this] { step(-1); }),
      make_action("go.all_matches", "Select &All Matches", {"Ctrl+F3"}, this, [this] { select_all(); })};
  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &SearchBox::catch_up);
  connect(this, &QLineEdit::textChanged, this, [this] {
    mark_stale();
    if (hasFocus()) show_list();
  });
  connect(list_, &QListView::clicked, this, [this](const QModelIndex& index) {
    go_to(index.row());
    sheet_->hide();
  });
  connect(&model, &OpenModel::changed, this, &SearchBox::mark_stale);
  connect(&model, &OpenModel::stage_changed, this, &SearchBox::mark_stale);
  mark_stale();
}

void SearchBox::begin() {
  if (!hasFocus()) came_from_ = QApplication::focusWidget();
  setFocus(Qt::ShortcutFocusReason);
  selectAll();
  show_list();
}

void SearchBox::leave() {
  sheet_->hide();
  if (came_from_ && came_from_->isVisible()) return came_from_->setFocus();
  clearFocus();
}

void SearchBox::mark_stale() {
  is_stale_ = true;
  for (QAction* command : commands_)
    command->setEnabled(model_.info() && (command == commands_.front() || !text().trimmed().isEmpty()));
  const bool is_large = model_.stage() && model_.stage()->entries().size() > kInstantNodes;
  pause_.start(is_large ? kPauseMs : 0);
}

void SearchBox::catch_up() {
  if (!std::exchange(is_stale_, false)) return;
  matches_model_->find(model_, text());
  current_ = -1;
  describe_results();
  if (sheet_->isVisible()) show_list();
}

void SearchBox::describe_results() {
  const int count = matches_model_->rowCount();
  if (text().trimmed().isEmpty()) {
    footer_->setText(kHelp);
  } else if (count == 0) {
    footer_->setText(QString("Nothing in this stage matches.\n") + kHelp);
  } else {
    footer_->setText(
        to_qt(cat(current_ < 0 ? "" : cat(current_ + 1, " of "), plural(count, "match", "matches"),
                  "   ·   Return goes to the next, Ctrl+Return selects all")));
  }
  const QString tally = text().trimmed().isEmpty() ? "" : QString("%1/%2").arg(current_ + 1).arg(count);
  setAccessibleDescription(tally);
  setTextMargins(0, 0, QFontMetrics(text_font(11)).horizontalAdvance(tally), 0);
  update();
}

void SearchBox::show_list() {
  if (sheet_->parentWidget() != window()) sheet_->setParent(window());
  const int rows = std::min(matches_model_->rowCount(), kShownRows);
  list_->setVisible(rows > 0);
  list_->setFixedHeight(rows * kRowHeight);
  sheet_->layout()->activate();
  const QPoint below = mapTo(window(), rect().bottomLeft()) + QPoint(0, 4);
  const int width = std::min(kSheetWidth, window()->width());
  sheet_->setGeometry(std::clamp(below.x(), 0, std::max(window()->width() - width - 6, 0)), below.y(), width,
                      sheet_->sizeHint().height());
  sheet_->show();
  sheet_->raise();
}

void SearchBox::go_to(int row) {
  if (is_stale_) return;
  current_ = row;
  list_->setCurrentIndex(matches_model_->index(row));
  describe_results();
  selection_.select(matches_model_->selection(row, 1), this);
}

void SearchBox::step(int rows) {
  catch_up();
  const int count = matches_model_->rowCount();
  if (count == 0) return;
  const int from = current_ < 0 && rows < 0 ? count : current_;
  go_to(std::abs(rows) == 1 ? (from + rows + count) % count : std::clamp(from + rows, 0, count - 1));
}

void SearchBox::select_all() {
  catch_up();
  sheet_->hide();
  if (matches_model_->rowCount() > 0)
    selection_.select(matches_model_->selection(0, matches_model_->rowCount()), this);
}

bool SearchBox::event(QEvent* event) {
  // Esc leaves the field, and keeps what it found selected.
  if (event->type() == QEvent::ShortcutOverride && static_cast<QKeyEvent*>(event)->key() == Qt::Key_Escape) {
    event->accept();
    return true;
  }
  return QLineEdit::event(event);
}

void SearchBox::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (key == Qt::Key_Escape) return leave();
  if (key == Qt::Key_Return || key == Qt::Key_Enter) {
    if (event->modifiers().testFlag(Qt::ControlModifier)) return select_all();
    catch_up();
    // In the list, Return takes the row that the arrows have reached.
    if (!sheet_->isVisible() || current_ < 0) step(event->modifiers().testFlag(Qt::ShiftModifier) ? -1 : 1);
    return sheet_->setVisible(sheet_->isVisible() && matches_model_->rowCount() == 0);
  }
  const bool is_page = key == Qt::Key_PageUp || key == Qt::Key_PageDown;
  if (!is_page && key != Qt::Key_Up && key != Qt::Key_Down) return QLineEdit::keyPressEvent(event);
  step((key == Qt::Key_Up || key == Qt::Key_PageUp ? -1 : 1) * (is_page ? kShownRows : 1));
  show_list();
}

void SearchBox::focusInEvent(QFocusEvent* event) {
  QLineEdit::focusInEvent(event);
  if (event->reason() == Qt::MouseFocusReason) came_from_.clear();
}

void SearchBox::focusOutEvent(QFocusEvent* event) {
  QLineEdit::focusOutEvent(event);
  sheet_->hide();
}

void SearchBox::mousePressEvent(QMouseEvent* event) {
  QLineEdit::mousePressEvent(event);
  show_list();
}

void SearchBox::paintEvent(QPaintEvent* event) {
  QLineEdit::paintEvent(event);
  QPainter painter(this);
  painter.setFont(text_font(11));
  painter.setPen(theme().muted);
  painter.drawText(rect().adjusted(0, 0, -7, 0), Qt::AlignRight | Qt::AlignVCenter, accessibleDescription());
}

}  // namespace spanlight::ui
