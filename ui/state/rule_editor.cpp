#include "ui/state/rule_editor.h"

#include <utility>

#include "core/options/table.h"

namespace spanlight::ui {

RuleEditor::RuleEditor(OpenModel& model) : model_(model) {
  connect(&model, &OpenModel::replaced, this, &RuleEditor::follow_model);
  connect(&model, &OpenModel::changed, this, &RuleEditor::changed);
  connect(&model, &OpenModel::planning_cancelled, this, [this] {
    history_ = planned_history_;
    emit changed();
  });
}

void RuleEditor::replan(RuleHistory history) {
  if (agree_on(Affects::Lowering, history.current(), current())) return;
  // A rule is not meant for another file that is on its way. The signal then puts the controls back.
  if (!model_.is_opening_another_file()) {
    history_ = std::move(history);
    model_.open(with_options_of(Affects::Lowering, model_.wanted_options(), current()));
  }
  emit changed();
}

void RuleEditor::follow_model(const PreviousModel& previous) {
  const bool continues_history =
      previous.same_file && agree_on(Affects::Lowering, model_.options(), current());
  if (!continues_history) history_ = RuleHistory(model_.options());
  planned_history_ = history_;
}

}  // namespace spanlight::ui
