// The passes with their switches, what they did to the selection, and what one of them changed.
#pragma once

#include <QSplitter>

#include "ui/state/pass_log.h"

class QLabel;
class QListWidget;
class QPushButton;
class QTreeWidget;

namespace spanlight::ui {

class Appearance;
class DiffView;
class LineLabel;
class RuleEditor;
class SharedSelection;

class PassesPanel final : public QSplitter {
 public:
  PassesPanel(OpenModel& model, RuleEditor& rules, SharedSelection& selection, const Appearance& appearance,
              const Jobs& jobs, PassLog& log);

 private:
  QWidget* make_story_side();
  QWidget* make_diff_side();
  void start_over();
  void list_passes();
  void show_switches();
  void show_story(bool follows);
  void choose(const std::string& pass);
  const PassRecord* chosen() const;
  void show_diff(bool may_fetch);
  void showEvent(QShowEvent* event) override;

  OpenModel& model_;
  RuleEditor& rules_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  const Jobs& jobs_;
  PassLog& log_;
  QTreeWidget* passes_;
  QListWidget* story_list_;
  QLabel* story_message_;
  LineLabel* heading_;
  QPushButton* show_stage_;
  DiffView* diff_;

  std::string pass_;
  std::vector<StoryLine> story_;
};

}  // namespace spanlight::ui
