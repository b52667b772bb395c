// One weight or kernel output of the selection: its statistics, its histogram and a slice of its values.
#pragma once

#include <QWidget>
#include <optional>
#include <vector>

#include "ui/logic/charts/tensor_choices.h"
#include "ui/state/query.h"

class QComboBox;
class QLabel;
class QPushButton;
class QStackedWidget;

namespace spanlight::ui {

class Appearance;
class LineLabel;
class Plot;
class Results;
class SharedSelection;
class SliceView;

/// It reads nothing while it is hidden, and runs the model only once the user has. Its `actions()` belong in
/// a menu.
class TensorPanel final : public QWidget {
 public:
  TensorPanel(OpenModel& model, const Results& results, const SharedSelection& selection,
              const Appearance& appearance, Feedback& feedback);

 private:
  /// What a report is of.
  struct Subject {
    TensorChoice choice;
    SliceWindow window;
    uint64_t revision = 0;
    friend bool operator==(const Subject&, const Subject&) = default;
  };

  QWidget* make_notice();
  QWidget* make_results();
  void list_choices();
  std::optional<Subject> wanted() const;
  TensorRequest request_for(const Subject& subject) const;
  /// Asks for what is wanted, unless that is what was last asked for.
  void refresh();
  void take_report();
  void show_report(const TensorReport& report);
  void show_notice(const std::string& text, const QString& button = {});
  void ask_to_save();
  void save(TensorRequest request, const std::string& path);
  void showEvent(QShowEvent* event) override;

  OpenModel& model_;
  const Results& results_;
  const SharedSelection& selection_;
  const Appearance& appearance_;
  Feedback& feedback_;
  QComboBox* chooser_;
  LineLabel* notes_;
  QAction* save_;
  QStackedWidget* pages_;
  QLabel* notice_;
  QPushButton* proceed_;
  QLabel* fact_labels_;
  QLabel* facts_;
  Plot* histogram_;
  SliceView* slice_;

  std::vector<TensorChoice> choices_;
  /// What was last asked for, whatever came of it.
  std::optional<Subject> asked_;
  Query<TensorRequest> report_;
  /// The revision of the model that the user has let this panel run.
  std::optional<uint64_t> may_run_;
};

}  // namespace spanlight::ui
