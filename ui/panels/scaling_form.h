// Asks what to sweep or estimate: an axis and its sizes, the peaks, and the devices to split across.
#pragma once

#include <QScrollArea>

#include "core/protocol/scaling.h"

class QComboBox;
class QLineEdit;
class QPushButton;

namespace spanlight::ui {

class Jobs;
class OpenModel;
class Results;

class ScalingForm final : public QScrollArea {
  Q_OBJECT

 public:
  ScalingForm(const OpenModel& model, const Results& results, const Jobs& jobs);

  /// Throws where a field cannot be read.
  ScalingRequest request(bool estimates) const;

 signals:
  void submitted(bool estimates);

 private:
  void list_axes(bool same_file);
  void suggest_sizes();
  void enable_buttons();

  const OpenModel& model_;
  const Results& results_;
  const Jobs& jobs_;
  QComboBox* axis_;
  QLineEdit* sizes_;
  QLineEdit* flops_;
  QLineEdit* bandwidth_;
  QLineEdit* devices_;
  QPushButton* measure_;
  QPushButton* estimate_;
};

}  // namespace spanlight::ui
