#include "ui/graph/side_by_side.h"

#include <QHBoxLayout>
#include <QSettings>

#include "core/support/text.h"
#include "ui/graph/graph_view.h"
#include "ui/logic/wording.h"
#include "ui/state/model_diff.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

SideBySide::SideBySide(ModelDiff& diff, LayoutThread& layouts) : diff_(diff) {
  constexpr int kEqualShare = 10'000;
  add_side(DiffSide::A, layouts);
  add_side(DiffSide::B, layouts);
  setChildrenCollapsible(false);
  setSizes({kEqualShare, kEqualShare});
  setFocusProxy(graphs_.front());
  connect(&diff, &ModelDiff::changed, this, &SideBySide::show_titles);
}

void SideBySide::add_side(DiffSide side, LayoutThread& layouts) {
  const bool is_a = side == DiffSide::A;
  DrawnModel& drawn = diff_.drawn(side);
  auto* view = named(new GraphView(drawn.model, drawn.results, drawn.selection, drawn.appearance, layouts,
                                   GraphView::Subject::CurrentStage),
                     is_a ? "graph_a" : "graph_b");
  view->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(view, &QWidget::customContextMenuRequested, this,
          [this, view](QPoint position) { emit customContextMenuRequested(view->mapTo(this, position)); });
  auto* title = new LineLabel(is_a ? "title_a" : "title_b");
  auto* sheet = new QWidget;
  lay_out_sheet(*sheet, view, /*is_slim=*/true)->addWidget(title, 1);
  addWidget(sheet);
  graphs_.at(static_cast<size_t>(side)) = view;
  titles_.at(static_cast<size_t>(side)) = title;
}

/// Half of a small window has no room to spare.
void SideBySide::fit_minimaps() const {
  constexpr int kLeastWidthForMinimaps = 1000;
  const bool are_shown = width() >= kLeastWidthForMinimaps && QSettings().value("minimap", true).toBool();
  for (GraphView* view : graphs_) view->show_minimap(are_shown);
}

void SideBySide::resizeEvent(QResizeEvent* event) {
  QSplitter::resizeEvent(event);
  fit_minimaps();
}

void SideBySide::show_titles() {
  if (!diff_.report()) return;
  fit_minimaps();
  const std::string& path_a = diff_.drawn(DiffSide::A).model.options().path;
  titles_.front()->show_text(cat("A: ", base_name(path_a), " · ", kImportedStage), path_a);
  titles_.back()->show_text(cat("B: ", base_name(diff_.other_path()), " · ", kImportedStage),
                            diff_.other_path());
}

}  // namespace spanlight::ui
