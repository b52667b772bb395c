// Warns that the last profile's times will not hold, and offers to measure for longer.
#pragma once

#include <QFrame>
#include <array>

class QPushButton;

namespace spanlight::ui {

class LineLabel;
class Results;

/// The choices of how long to measure.
inline constexpr std::array kMeasuringSeconds{1, 3, 10, 30};

/// Hidden unless the profile is unsteady.
class UnsteadyNotice final : public QFrame {
 public:
  explicit UnsteadyNotice(Results& results);

 private:
  int longer_seconds() const;
  void refresh();

  Results& results_;
  LineLabel* text_;
  QPushButton* again_;
};

}  // namespace spanlight::ui
