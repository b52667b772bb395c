// A window on the values of a tensor, with the controls that move it.
#pragma once

#include <QWidget>
#include <vector>

#include "core/protocol/reports.h"

class QComboBox;
class QHBoxLayout;
class QSpinBox;
class QTableView;

namespace spanlight::ui {

class SliceView final : public QWidget {
  Q_OBJECT

 public:
  SliceView();

  /// Makes the controls for a shape, unless it has them.
  void set_shape(const Shape& shape);
  /// As the controls have it.
  SliceWindow wanted() const;
  void show_slice(const TensorReport& report);

 signals:
  /// The user has changed `wanted()`.
  void moved();

 private:
  class Cells;

  void choose_axis(QComboBox* chosen, QComboBox* other);

  Shape shape_;
  SliceWindow window_;
  QWidget* axes_;
  QComboBox* row_axis_;
  QComboBox* column_axis_;
  QHBoxLayout* indices_row_;
  std::vector<QSpinBox*> indices_;
  Cells* cells_;
  QTableView* table_;
};

}  // namespace spanlight::ui
