// The fields in which a search for faster rules is asked for.
#pragma once

#include <QWidget>

#include "core/protocol/tune.h"

class QComboBox;
class QLineEdit;
class QMenu;

namespace spanlight::ui {

class TuneForm final : public QWidget {
  Q_OBJECT

 public:
  TuneForm();

  /// Without a model. Throws where a field holds no fitting value.
  TuneRequest request() const;
  void set_max_error(double max_error);

 signals:
  /// Enter was pressed.
  void submitted();

 private:
  QLineEdit* max_error_;
  QComboBox* seconds_;
  QMenu* searches_;
};

}  // namespace spanlight::ui
