// The commands that move the selection: back and forward, and along the graph's edges.
#pragma once

#include <QList>
#include <QObject>
#include <deque>
#include <functional>
#include <memory>

#include "core/ir/model.h"
#include "ui/logic/search.h"

class QAction;

namespace spanlight::ui {

class Appearance;
class Feedback;
class GraphView;
class OpenModel;
class SharedSelection;

class Navigator final : public QObject {
 public:
  /// `front` gives the graph that is in front, or null.
  Navigator(const OpenModel& model, SharedSelection& selection, const Appearance& appearance,
            Feedback& feedback, std::function<GraphView*()> front, QWidget* window);

  /// For a menu, with separators. They enable themselves.
  const QList<QAction*>& commands() const { return commands_; }

 private:
  QAction* add(const char* id, const QString& text, const char* keys, std::function<void()> act);
  void add_minimap_switch();
  void follow_model(bool same_file);
  void remember(const QObject* picker);
  void travel(int steps);
  void follow_edge(Side side);
  void refresh_commands();

  const OpenModel& model_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  Feedback& feedback_;
  std::function<GraphView*()> front_;
  QWidget* window_;
  QList<QAction*> commands_;
  QAction* back_;
  QAction* forward_;
  QList<QAction*> needing_selection_;

  /// The model that the history's ids belong to.
  std::shared_ptr<const ModelInfo> info_;
  std::deque<Selection> history_;
  /// Of the latest selection that was not empty.
  int position_ = -1;
};

}  // namespace spanlight::ui
