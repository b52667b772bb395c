// Shows the details of the selected node or layer.
#pragma once

#include <QTextBrowser>
#include <vector>

#include "ui/logic/selection.h"

namespace spanlight::ui {

class Appearance;
class OpenModel;
class Results;
class SharedSelection;

class NodePanel final : public QTextBrowser {
 public:
  NodePanel(const OpenModel& model, const Results& results, SharedSelection& selection,
            const Appearance& appearance);

 private:
  void refresh();
  void changeEvent(QEvent* event) override;
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  const Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  /// A link's address is its position here.
  std::vector<Selection> links_;
};

}  // namespace spanlight::ui
