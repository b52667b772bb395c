// The last profile: time by layer as a chart, and the kernels as a table.
#pragma once

#include <QStackedWidget>
#include <vector>

#include "ui/state/document.h"

class QLabel;
class QToolButton;

namespace spanlight::ui {

class BarChart;
class LinkedTable;

class ProfilePanel final : public QStackedWidget {
 public:
  explicit ProfilePanel(Document& document);

 private:
  QWidget* make_invitation();
  QWidget* make_chart_side();
  void show_profile();
  /// Charts the layers of a scope.
  void enter(ScopeId scope);
  void enter_bar(size_t bar);
  void leave();
  void pick_bar(size_t bar);
  void follow_selection(const QObject* picker);
  void show_bars();
  double selected_time(const LayerBar& bar) const;

  Document& document_;
  BarChart* chart_;
  LinkedTable* kernels_;
  QToolButton* up_;
  QLabel* heading_;
  QLabel* outdated_;
  /// The scopes that were entered, from the model down.
  std::vector<ScopeId> trail_{kRootScope};
  std::vector<LayerBar> bars_;
};

}  // namespace spanlight::ui
