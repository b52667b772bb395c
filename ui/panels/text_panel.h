// The current stage as text, tied to the selection.
#pragma once

#include <QPlainTextEdit>
#include <memory>
#include <vector>

#include "ui/logic/stage_index.h"

namespace spanlight::ui {

class Appearance;
class OpenModel;
class SharedSelection;

class TextPanel final : public QPlainTextEdit {
 public:
  TextPanel(const OpenModel& model, SharedSelection& selection, const Appearance& appearance);
  bool is_highlighted(int line) const;

 private:
  /// A hidden panel does no work until it is shown.
  void mark_stale();
  void catch_up();
  void follow_selection(const QObject* picker);
  void pick_at_cursor();
  const Node* node_at(int line) const;

  void showEvent(QShowEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

  const OpenModel& model_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  std::shared_ptr<const StageIndex> stage_;
  std::vector<const StageIndex::Entry*> entry_by_line_;
  bool is_stale_ = true;
};

}  // namespace spanlight::ui
