#include "ui/panels/scope_columns.h"

#include <QEvent>
#include <QHeaderView>
#include <QMenu>
#include <QSettings>
#include <QTreeView>
#include <algorithm>

namespace spanlight::ui {
namespace {

constexpr int kLeastNameWidth = 175;

struct FigureColumn {
  ScopeModel::Column column;
  /// Its name in the settings.
  const char* key;
  int width;
  /// Whether it goes where the names would otherwise lack room.
  bool gives_way;
};

/// In the order in which they give way, after any that tell little.
constexpr std::array<FigureColumn, ScopeModel::kColumnCount - 1> kFigureColumns{{
    {ScopeModel::kOps, "ops", 44, true},
    {ScopeModel::kParameters, "parameters", 56, true},
    {ScopeModel::kFlops, "flops", 56, true},
    {ScopeModel::kDtype, "dtype", 50, true},
    {ScopeModel::kBytes, "bytes", 62, true},
    {ScopeModel::kPlacement, "placement", 28, false},
    {ScopeModel::kPrecision, "precision", 66, false},
    {ScopeModel::kTime, "time", 82, false},
    {ScopeModel::kTorchTime, "pytorch", 82, false},
}};

QString setting_of(const FigureColumn& figure) { return QString("scope_columns/") + figure.key; }

}  // namespace

ScopeColumns::ScopeColumns(QTreeView& tree) : QObject(&tree), tree_(tree) {
  QHeaderView* header = tree.header();
  header->setStretchLastSection(false);
  header->setMinimumSectionSize(24);
  header->setSectionResizeMode(ScopeModel::kName, QHeaderView::Stretch);
  const QSettings settings;
  for (const FigureColumn& figure : kFigureColumns) {
    header->resizeSection(figure.column, widths_.at(figure.column) = figure.width);
    if (settings.contains(setting_of(figure)))
      choices_.at(figure.column) = settings.value(setting_of(figure)).toBool();
  }
  header->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(header, &QWidget::customContextMenuRequested, this, &ScopeColumns::offer_menu);
  tree.installEventFilter(this);
}

void ScopeColumns::set_interests(const Interests& interests) {
  interests_ = interests;
  fit();
}

void ScopeColumns::set_placement_width(int width) {
  tree_.setColumnWidth(ScopeModel::kPlacement, widths_[ScopeModel::kPlacement] = width);
}

void ScopeColumns::fit() {
  std::array<bool, ScopeModel::kColumnCount> is_shown{};
  int name_width = tree_.width();
  for (const FigureColumn& figure : kFigureColumns) {
    const int column = figure.column;
    is_shown.at(column) = interests_.at(column) != Interest::None && choices_.at(column).value_or(true);
    if (is_shown.at(column)) name_width -= widths_.at(column);
  }
  for (const Interest interest : {Interest::Little, Interest::Usual}) {
    for (const FigureColumn& figure : kFigureColumns) {
      const int column = figure.column;
      const bool may_go = figure.gives_way && !choices_.at(column) && interests_.at(column) == interest;
      if (!may_go || name_width >= kLeastNameWidth) continue;
      is_shown.at(column) = false;
      name_width += widths_.at(column);
    }
  }
  for (const FigureColumn& figure : kFigureColumns)
    tree_.setColumnHidden(figure.column, !is_shown.at(figure.column));
}

void ScopeColumns::offer_menu(QPoint position) {
  auto* menu = new QMenu(&tree_);
  menu->setObjectName("scope_columns");
  menu->setAttribute(Qt::WA_DeleteOnClose);
  for (int column = ScopeModel::kName + 1; column < ScopeModel::kColumnCount; ++column) {
    QAction* action = menu->addAction(ScopeModel::title_of(column), this,
                                      [this, column](bool is_shown) { choose(column, is_shown); });
    action->setCheckable(true);
    action->setChecked(!tree_.isColumnHidden(column));
    action->setEnabled(interests_.at(column) != Interest::None);
  }
  menu->addSeparator();
  QAction* reset = menu->addAction("Show Those That Fit", this, [this] {
    for (const FigureColumn& figure : kFigureColumns) choose(figure.column, std::nullopt);
  });
  reset->setEnabled(std::ranges::any_of(choices_, &std::optional<bool>::has_value));
  menu->popup(tree_.header()->mapToGlobal(position));
}

void ScopeColumns::choose(int column, std::optional<bool> is_shown) {
  choices_.at(column) = is_shown;
  const QString setting = setting_of(*std::ranges::find(kFigureColumns, column, &FigureColumn::column));
  is_shown ? QSettings().setValue(setting, *is_shown) : QSettings().remove(setting);
  fit();
}

bool ScopeColumns::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Resize) fit();
  return false;
}

}  // namespace spanlight::ui
