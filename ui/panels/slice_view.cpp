#include "ui/panels/slice_view.h"

#include <QComboBox>
#include <QHeaderView>
#include <QSpinBox>
#include <QTableView>
#include <QVBoxLayout>
#include <algorithm>
#include <cmath>
#include <limits>

#include "ui/logic/charts/tensor_choices.h"
#include "ui/logic/wording.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

/// Positive values are tinted orange and negative ones blue, by their size within the whole tensor.
class SliceView::Cells final : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  void set(const TensorReport& report) {
    beginResetModel();
    slice_ = report.slice;
    if (slice_.values.empty()) slice_.window.rows = slice_.window.columns = 0;
    is_float_ = is_float(report.type.dtype);
    largest_ = std::max(std::abs(report.minimum), std::abs(report.maximum));
    endResetModel();
  }

  int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : slice_.window.rows; }
  int columnCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : slice_.window.columns;
  }

  QVariant data(const QModelIndex& index, int role) const override {
    if (!index.isValid()) return {};
    const size_t offset = (index.row() * slice_.window.columns) + index.column();
    const double value = slice_.values.at(offset);
    switch (role) {
      case Qt::DisplayRole:
        return to_qt(is_float_ && std::isfinite(value) ? number_text(value, 4) : slice_.texts.at(offset));
      case Qt::ToolTipRole:
        return plain_tooltip(to_qt(slice_.texts.at(offset)));
      case Qt::TextAlignmentRole:
        return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
      case Qt::ForegroundRole:
        return std::isfinite(value) ? theme().text : theme().error;
      case Qt::BackgroundRole:
        if (!std::isfinite(value) || largest_ == 0) return {};
        return theme().tint(theme().colour(value > 0 ? Hue::Orange : Hue::Blue),
                            0.5 * std::sqrt(std::min(std::abs(value) / largest_, 1.0)));
      default:
        return {};
    }
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    const SliceWindow& window = slice_.window;
    const int64_t axis = orientation == Qt::Horizontal ? window.column_axis : window.row_axis;
    if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    if (role != Qt::DisplayRole) return {};
    return axis < 0 || axis >= std::ssize(window.start) ? QString()
                                                        : QString::number(window.start[axis] + section);
  }

 private:
  TensorSlice slice_{.window = {.rows = 0, .columns = 0}};
  bool is_float_ = false;
  double largest_ = 0;
};

SliceView::SliceView()
    : window_(first_window({})),
      axes_(new QWidget),
      row_axis_(new QComboBox),
      column_axis_(new QComboBox),
      indices_row_(new QHBoxLayout),
      cells_(new Cells(this)),
      table_(new QTableView) {
  constexpr int kRowHeight = 20;
  table_->setObjectName("slice");
  table_->setModel(cells_);
  table_->setItemDelegate(new CellDelegate(this));
  table_->setFont(text_font(12));
  table_->setShowGrid(false);
  table_->setWordWrap(false);
  table_->setTabKeyNavigation(false);
  table_->setCornerButtonEnabled(false);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->setStyleSheet(
      "QHeaderView::section { border: none; padding: 1px 6px }"
      "QTableCornerButton::section { border: none; background: palette(base) }");
  table_->horizontalHeader()->setDefaultSectionSize(76);
  table_->verticalHeader()->setMinimumSectionSize(kRowHeight);
  table_->verticalHeader()->setDefaultSectionSize(kRowHeight);
  row_axis_->setObjectName("row_axis");
  column_axis_->setObjectName("column_axis");
  auto* axes = new QHBoxLayout(axes_);
  axes->setContentsMargins(8, 0, 0, 0);
  for (const auto& [name, box] : {std::pair("Rows", row_axis_), std::pair("Columns", column_axis_)}) {
    box->setStyleSheet("padding: 1px 7px");
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    axes->addWidget(plain_label(name, "quiet"));
    axes->addWidget(box);
  }
  auto* controls = new QHBoxLayout;
  controls->setContentsMargins(8, 2, 8, 3);
  controls->setSpacing(4);
  controls->addWidget(plain_label("From index", "quiet"));
  controls->addLayout(indices_row_);
  controls->addWidget(axes_);
  controls->addStretch();
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(controls);
  layout->addWidget(table_, 1);
  axes_->hide();
  // A tensor of many axes must not widen the window.
  setMinimumWidth(240);
  connect(row_axis_, &QComboBox::activated, this, [this] { choose_axis(row_axis_, column_axis_); });
  connect(column_axis_, &QComboBox::activated, this, [this] { choose_axis(column_axis_, row_axis_); });
}

void SliceView::set_shape(const Shape& shape) {
  if (shape == shape_) return;
  shape_ = shape;
  window_ = first_window(shape);
  qDeleteAll(indices_);
  indices_.clear();
  row_axis_->clear();
  column_axis_->clear();
  for (const int64_t length : shape) {
    const QString name = QString("axis %1").arg(indices_.size());
    auto* index = indices_.emplace_back(new QSpinBox);
    index->setObjectName(name);
    index->setToolTip(length == kUnknownDim ? name : QString("%1, of length %2").arg(name).arg(length));
    index->setMaximum(length == kUnknownDim
                          ? std::numeric_limits<int>::max()
                          : std::clamp<int64_t>(length - 1, 0, std::numeric_limits<int>::max()));
    index->setEnabled(index->maximum() > 0);
    index->setKeyboardTracking(false);
    connect(index, &QSpinBox::valueChanged, this, &SliceView::moved);
    indices_row_->addWidget(index);
    row_axis_->addItem(name);
    column_axis_->addItem(name);
  }
  axes_->setVisible(shape.size() >= 2);
  row_axis_->setCurrentIndex(window_.row_axis);
  column_axis_->setCurrentIndex(window_.column_axis);
}

/// Taking the other's axis swaps the two.
void SliceView::choose_axis(QComboBox* chosen, QComboBox* other) {
  if (chosen->currentIndex() == other->currentIndex())
    other->setCurrentIndex(chosen == row_axis_ ? window_.row_axis : window_.column_axis);
  window_.row_axis = row_axis_->currentIndex();
  window_.column_axis = column_axis_->currentIndex();
  emit moved();
}

SliceWindow SliceView::wanted() const {
  SliceWindow window = window_;
  for (const QSpinBox* index : indices_) window.start.push_back(index->value());
  return window;
}

void SliceView::show_slice(const TensorReport& report) { cells_->set(report); }

}  // namespace spanlight::ui
