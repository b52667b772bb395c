// The profile's findings: why the model is slow, with a button for each remedy.
#pragma once

#include <QScrollArea>
#include <vector>

#include "core/analysis/findings.h"

class QAbstractButton;

namespace spanlight::ui {

class SharedSelection;

/// A finding's title selects its ops, and is marked while they are the selection.
class FindingsList final : public QScrollArea {
  Q_OBJECT

 public:
  explicit FindingsList(SharedSelection& selection);

  void set_findings(std::vector<Finding> findings, const RunReport& profile);
  void set_can_try(bool can_try);
  const std::vector<Finding>& findings() const { return findings_; }

 signals:
  void remedy_chosen(const spanlight::RuleEdit& edit);

 private:
  QWidget* make_row(size_t index, const RunReport& profile);
  QAbstractButton* make_try_button(const RuleEdit& edit, const RunReport& profile);
  void follow_selection();

  SharedSelection& selection_;
  std::vector<Finding> findings_;
  std::vector<QAbstractButton*> titles_;
  std::vector<QAbstractButton*> try_buttons_;
};

}  // namespace spanlight::ui
