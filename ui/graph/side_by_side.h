// The graphs of a diff's two models beside each other, coloured by what differs.
#pragma once

#include <QSplitter>
#include <array>

#include "ui/logic/diff_rows.h"

namespace spanlight::ui {

class GraphView;
class LayoutThread;
class LineLabel;
class ModelDiff;

/// Both show the `imported` stage, where no pass has yet moved an op out of its layer.
class SideBySide final : public QSplitter {
 public:
  SideBySide(ModelDiff& diff, LayoutThread& layouts);

  GraphView& graph(DiffSide side) const { return *graphs_.at(static_cast<size_t>(side)); }

 private:
  void add_side(DiffSide side, LayoutThread& layouts);
  void show_titles();
  void fit_minimaps() const;
  void resizeEvent(QResizeEvent* event) override;

  ModelDiff& diff_;
  std::array<GraphView*, 2> graphs_{};
  std::array<LineLabel*, 2> titles_{};
};

}  // namespace spanlight::ui
