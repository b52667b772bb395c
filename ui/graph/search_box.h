// The search field, and the list of what it finds.
#pragma once

#include <QLineEdit>
#include <QPointer>
#include <QTimer>

class QLabel;
class QListView;

namespace spanlight::ui {

class OpenModel;
class SharedSelection;

/// Searches the current stage. Going to a match selects it, so every view shows it.
class SearchBox final : public QLineEdit {
 public:
  SearchBox(const OpenModel& model, SharedSelection& selection);

  /// For a menu. They enable themselves.
  const QList<QAction*>& commands() const { return commands_; }

 private:
  class MatchModel;

  void begin();
  void mark_stale();
  /// Searches, unless the results are those of this text and stage.
  void catch_up();
  void go_to(int row);
  void step(int rows);
  void select_all();
  void show_list();
  void describe_results();
  void leave();

  bool event(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void focusInEvent(QFocusEvent* event) override;
  void focusOutEvent(QFocusEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

  const OpenModel& model_;
  SharedSelection& selection_;
  QList<QAction*> commands_;
  MatchModel* matches_model_;
  /// Lies over the window without taking the keyboard from the field.
  QFrame* sheet_;
  QListView* list_;
  QLabel* footer_;
  /// A search of a large model waits for a pause in typing.
  QTimer pause_;
  bool is_stale_ = true;
  int current_ = -1;
  /// Where Esc gives the keyboard back to.
  QPointer<QWidget> came_from_;
};

}  // namespace spanlight::ui
