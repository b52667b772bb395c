// The Accuracy tab, which answers two questions: what the precision costs, and whether the kernels are right.
#pragma once

#include <QStackedWidget>

class QActionGroup;

namespace spanlight::ui {

class Appearance;
class Feedback;
class OpenModel;
class Results;
class RuleEditor;
class SharedSelection;

/// It shows the answer that came last. Its actions choose the reference, and belong in a menu too.
class AccuracyPanel final : public QStackedWidget {
 public:
  AccuracyPanel(const OpenModel& model, RuleEditor& rules, Results& results, SharedSelection& selection,
                Appearance& appearance, Feedback& feedback);

 private:
  enum Page : uint8_t { kQuestions, kCost, kVerification };

  QWidget* make_questions();
  QWidget* make_switch();
  void ask_for_reference();
  void take_reference(const QString& path);
  void show_page(Page page);
  /// Leaves a page whose answer has gone.
  void follow_model();

  const OpenModel& model_;
  Results& results_;
  Appearance& appearance_;
  Feedback& feedback_;
  QActionGroup* questions_;
};

}  // namespace spanlight::ui
