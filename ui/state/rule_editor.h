// The user's rules, with undo and redo. They are the options that affect lowering, and a change plans again.
#pragma once

#include <QObject>

#include "ui/logic/rules.h"
#include "ui/state/open_model.h"

namespace spanlight::ui {

class RuleEditor final : public QObject {
  Q_OBJECT

 public:
  explicit RuleEditor(OpenModel& model);

  /// As last asked for, which the model's options follow once it is planned. Only the rules in it count.
  const ModelOptions& current() const { return history_.current(); }
  bool can_undo() const { return history_.can_undo(); }
  bool can_redo() const { return history_.can_redo(); }

  /// Takes the rules of `options`, and no other field.
  void set(const ModelOptions& options) { replan(history_.changed(options)); }
  void undo() { replan(history_.undone()); }
  void redo() { replan(history_.redone()); }

 signals:
  void changed();

 private:
  void replan(RuleHistory history);
  void follow_model(const PreviousModel& previous);

  OpenModel& model_;
  RuleHistory history_;
  /// What `history_` goes back to where planning fails.
  RuleHistory planned_history_;
};

}  // namespace spanlight::ui
