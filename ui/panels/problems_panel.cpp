#include "ui/panels/problems_panel.h"

#include <QHBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <algorithm>

#include "ui/logic/problem_listing.h"
#include "ui/state/appearance.h"
#include "ui/state/open_model.h"
#include "ui/state/shared_selection.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

ProblemsPanel::ProblemsPanel(const OpenModel& model, SharedSelection& selection, const Appearance& appearance)
    : model_(model),
      appearance_(appearance),
      table_(new LinkedTable(selection, "problems", LinkedTable::Look::Roomy)),
      all_clear_(plain_label("Nothing to report: the whole model was converted to native ops.", "quiet")),
      offers_(new QWidget) {
  setProperty("sheet", true);
  setAttribute(Qt::WA_StyledBackground);
  table_->setWordWrap(true);
  table_->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  all_clear_->setAlignment(Qt::AlignCenter);

  auto* offers = new QVBoxLayout(offers_);
  for (const auto& [remedy, title] : {std::pair{Remedy::GiveShapes, "Give Input Shapes…"},
                                      {Remedy::TreatAsEval, "Treat as Eval"},
                                      {Remedy::LoadOps, "Load Op Library…"},
                                      {Remedy::Export, "Import the Model…"}}) {
    auto* button = buttons_[remedy] = new QPushButton(title);
    button->setDefault(true);
    connect(button, &QPushButton::clicked, this, [this, chosen = remedy] { emit remedy_requested(chosen); });
    offers->addWidget(button);
  }
  offers->addStretch();

  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(table_, 1);
  layout->addWidget(all_clear_, 1);
  layout->addWidget(offers_);
  connect(&model, &OpenModel::changed, this, &ProblemsPanel::refresh);
  connect(&appearance, &Appearance::naming_changed, this, &ProblemsPanel::refresh);
}

void ProblemsPanel::refresh() {
  if (!model_.info()) return;
  const std::vector<Problem>& problems = model_.info()->problems;
  table_->setVisible(!problems.empty());
  table_->set_listing(problem_listing(*model_.info(), appearance_.naming()));
  all_clear_->setVisible(problems.empty());
  bool offers_any = false;
  for (const auto& [remedy, button] : buttons_) {
    const bool helps = std::ranges::count(problems, remedy, &Problem::remedy) > 0;
    button->setVisible(helps);
    offers_any = offers_any || helps;
  }
  offers_->setVisible(offers_any);
}

}  // namespace spanlight::ui
