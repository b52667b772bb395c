#include "ui/panels/problems_panel.h"

#include <QHBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <algorithm>

#include "ui/widgets/widgets.h"

namespace spanlight::ui {

ProblemsPanel::ProblemsPanel(Document& document, const ApplyRemedy& apply)
    : document_(document),
      table_(new LinkedTable(document)),
      all_clear_(plain_label("Nothing to report: the whole model was converted to native ops.", "quiet")),
      offers_(new QWidget) {
  setProperty("sheet", true);
  setAttribute(Qt::WA_StyledBackground);
  table_->setObjectName("problems");
  table_->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  all_clear_->setAlignment(Qt::AlignCenter);

  auto* offers = new QVBoxLayout(offers_);
  for (const auto& [remedy, title] : {std::pair{Remedy::GiveShapes, "Give Input Shapes…"},
                                      {Remedy::TreatAsEval, "Treat as Eval"},
                                      {Remedy::LoadOps, "Load Op Library…"},
                                      {Remedy::Export, "Import the Model…"}}) {
    auto* button = buttons_[remedy] = new QPushButton(title);
    button->setDefault(true);
    connect(button, &QPushButton::clicked, this, [apply, chosen = remedy] { apply(chosen); });
    offers->addWidget(button);
  }
  offers->addStretch();

  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(table_, 1);
  layout->addWidget(all_clear_, 1);
  layout->addWidget(offers_);
  connect(&document, &Document::model_changed, this, &ProblemsPanel::refresh);
  connect(&document, &Document::naming_changed, this, &ProblemsPanel::refresh);
}

void ProblemsPanel::refresh() {
  if (!document_.model()) return;
  const std::vector<Problem>& problems = document_.model()->problems;
  table_->setVisible(!problems.empty());
  table_->set_table(problem_table(*document_.model(), document_.naming()));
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
