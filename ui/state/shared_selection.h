// Holds the one selection, which all views set and follow.
#pragma once

#include <QObject>

#include "ui/logic/named_selection.h"
#include "ui/state/open_model.h"

namespace spanlight::ui {

class SharedSelection final : public QObject {
  Q_OBJECT

 public:
  explicit SharedSelection(const OpenModel& model) : model_(model) {
    connect(&model, &OpenModel::replaced, this, &SharedSelection::follow_model);
  }

  const Selection& current() const { return current_; }
  const Coverage& coverage() const { return coverage_; }

  /// `picker` is the view in which the user picked, which therefore holds still.
  void select(Selection selection, const QObject* picker = nullptr) {
    if (!model_.info() || selection == current_) return;
    set(std::move(selection));
    emit changed(picker);
  }

 signals:
  void changed(const QObject* picker);

 private:
  void set(Selection selection) {
    current_ = std::move(selection);
    coverage_ = Coverage(model_.info()->origins, current_);
  }

  void follow_model(const PreviousModel& previous) {
    set(previous.same_file ? carry_over(current_, previous.info->origins, model_.info()->origins)
                           : Selection{});
  }

  const OpenModel& model_;
  Selection current_;
  Coverage coverage_;
};

}  // namespace spanlight::ui
