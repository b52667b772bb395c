// What differs between two stages, tied to the selection.
#pragma once

#include <QStackedWidget>
#include <QThreadPool>

#include "ui/logic/stage_diff.h"
#include "ui/logic/stage_index.h"

class QLabel;

namespace spanlight::ui {

class Appearance;
class CodeView;
class OpenModel;
class SharedSelection;
struct LineLook;

/// A large diff takes seconds, so it is made on a thread and shown a page at a time.
class DiffView final : public QStackedWidget {
 public:
  /// `picker` is the view that selections are made for.
  DiffView(const OpenModel& model, SharedSelection& selection, const Appearance& appearance,
           const QObject* picker);

  /// Does nothing where these are the stages that it has.
  void compare(const std::shared_ptr<const StageIndex>& before,
               const std::shared_ptr<const StageIndex>& after);
  /// Shows a sentence in place of any diff.
  void show_message(const QString& message);
  void go_to_selection();
  bool is_comparing() const { return is_comparing_; }

 private:
  void adopt(std::vector<DiffLine> lines);
  void go_to(size_t index);
  void show_page(size_t first);
  /// Null for a line that stands for the other pages.
  const DiffLine* line_at(int row) const;
  LineLook look_of(int row) const;
  void pick(int row);

  const OpenModel& model_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  const QObject* picker_;
  CodeView* code_;
  QLabel* message_;

  /// The stages that `lines_` point into.
  std::shared_ptr<const StageIndex> before_;
  std::shared_ptr<const StageIndex> after_;
  std::vector<DiffLine> lines_;
  /// The page that is shown.
  size_t first_ = 0;
  size_t end_ = 0;
  bool is_comparing_ = false;
  uint64_t last_job_ = 0;
  QThreadPool thread_;
};

}  // namespace spanlight::ui
