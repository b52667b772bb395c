// Says where the selected layer went, once the stage has no op of its own for it.
#pragma once

#include <QFrame>

#include "ui/state/pass_log.h"

class QLabel;

namespace spanlight::ui {

class Appearance;
class SharedSelection;

/// It hides itself while the layer is there.
class FateCard final : public QFrame {
  Q_OBJECT

 public:
  FateCard(const OpenModel& model, const SharedSelection& selection, const Appearance& appearance,
           PassLog& log);

 signals:
  void passes_requested();

 private:
  bool is_gone() const;
  void follow_selection();
  void show_fate();

  const OpenModel& model_;
  const SharedSelection& selection_;
  const Appearance& appearance_;
  PassLog& log_;
  QLabel* words_;
};

}  // namespace spanlight::ui
