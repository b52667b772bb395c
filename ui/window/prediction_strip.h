// The line below the views that gives the last run's top labels or tokens.
#pragma once

#include <QFrame>

class QLabel;

namespace spanlight::ui {

class LineLabel;
class OpenModel;
class Results;

/// Hidden unless the model's file names them.
class PredictionStrip final : public QFrame {
 public:
  PredictionStrip(const OpenModel& model, const Results& results);

 private:
  void refresh();

  const Results& results_;
  QLabel* heading_;
  LineLabel* text_;
};

}  // namespace spanlight::ui
