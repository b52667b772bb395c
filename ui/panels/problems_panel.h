// Lists what the user should know of a model, by layer, and offers the remedies.
#pragma once

#include <QWidget>
#include <map>

#include "core/ir/model.h"

class QLabel;
class QPushButton;

namespace spanlight::ui {

class Appearance;
class LinkedTable;
class OpenModel;
class SharedSelection;

class ProblemsPanel final : public QWidget {
  Q_OBJECT

 public:
  ProblemsPanel(const OpenModel& model, SharedSelection& selection, const Appearance& appearance);

 signals:
  void remedy_requested(spanlight::Remedy remedy);

 private:
  void refresh();
  void showEvent(QShowEvent* /*event*/) override { refresh(); }

  const OpenModel& model_;
  const Appearance& appearance_;
  LinkedTable* table_;
  QLabel* all_clear_;
  QWidget* offers_;
  std::map<Remedy, QPushButton*> buttons_;
};

}  // namespace spanlight::ui
