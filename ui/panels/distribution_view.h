// The values of one layer's result or operand: both models' histograms, and the channels with outliers.
#pragma once

#include <QWidget>
#include <optional>
#include <string>

#include "core/protocol/accuracy.h"

class QToolButton;

namespace spanlight::ui {

class LineLabel;
class Plot;

struct NamedDistribution {
  std::string name;
  Distribution distribution;
};

class DistributionView final : public QWidget {
 public:
  DistributionView();

  /// It starts with the operand where only that has outliers.
  void show_tensors(NamedDistribution result, std::optional<NamedDistribution> operand, bool names_sample);
  void clear();
  void set_outdated(bool outdated);

 private:
  void show_chosen();

  QToolButton* result_button_;
  QToolButton* operand_button_;
  LineLabel* heading_;
  Plot* histogram_;
  Plot* channels_;
  std::optional<NamedDistribution> result_;
  std::optional<NamedDistribution> operand_;
  bool names_sample_ = false;
};

}  // namespace spanlight::ui
