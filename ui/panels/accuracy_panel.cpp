#include "ui/panels/accuracy_panel.h"

#include <QStyle>
#include <QToolButton>
#include <QVBoxLayout>
#include <algorithm>

#include "core/support/text.h"
#include "ui/charts/plot.h"
#include "ui/logic/charts/accuracy_figure.h"
#include "ui/logic/charts/listings.h"
#include "ui/state/appearance.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

AccuracyPanel::AccuracyPanel(const OpenModel& model, Results& results, SharedSelection& selection,
                             Appearance& appearance)
    : model_(model),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      plot_(new LinkedPlot(selection, "error_chart")),
      table_(new LinkedTable(selection, "errors", LinkedTable::Look::Compact)),
      badge_(plain_label()),
      verdict_(new LineLabel("accuracy_verdict")),
      detail_(new LineLabel("accuracy_detail")),
      outdated_(outdated_button(results, "accuracy_outdated", "verify", [this] { results_.verify(); })),
      suspect_(new QToolButton) {
  setProperty("sheet", true);
  badge_->setObjectName("accuracy_badge");
  badge_->setFont(text_font(13, QFont::Bold));
  badge_->setContentsMargins(2, 5, 6, 5);
  suspect_->setObjectName("suspect");

  detail_->setProperty("quiet", true);
  detail_->setFont(text_font(12));
  detail_->setContentsMargins(10, 1, 8, 3);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top_row({badge_, verdict_, outdated_, suspect_}));
  layout->addWidget(halves(plot_, table_), 1);
  layout->addWidget(detail_);
  addWidget(empty_page(results_,
                       "Compare each kernel's result with what LibTorch makes of the same operands.",
                       "Verify", [this] { results_.verify(); }));
  addWidget(page);

  connect(suspect_, &QToolButton::clicked, this, &AccuracyPanel::go_to_suspect);
  connect(&model, &OpenModel::changed, this, &AccuracyPanel::show_report);
  connect(&results, &Results::outdated, this, &AccuracyPanel::show_report);
  connect(&appearance, &Appearance::naming_changed, this, &AccuracyPanel::show_report);
  connect(&results, &Results::verification_changed, this, &AccuracyPanel::take_report);
  connect(&selection, &SharedSelection::changed, this, &AccuracyPanel::show_detail);
}

void AccuracyPanel::take_report() {
  show_report();
  if (!report_) return;
  appearance_.set_colour_by(ColourBy::Error);
  go_to_suspect();
}

void AccuracyPanel::show_report() {
  plot_->set_chart({}, {});
  table_->set_listing({});
  info_ = model_.info();
  const VerifyReport* report = results_.verification();
  report_ = report != nullptr ? std::optional(*report) : std::nullopt;
  setCurrentIndex(report_ ? 1 : 0);
  if (!report_) return;
  const bool outdated = results_.is_verification_outdated();
  outdated_->setVisible(outdated);
  plot_->set_outdated(outdated);
  table_->set_outdated(outdated);
  const std::optional<ChartItem> suspect = first_suspect(*report_);
  suspect_->setVisible(suspect.has_value());
  suspect_->setText(!report_->passed                ? "Go to the Divergence"
                    : suspect == report_->first_nan ? "Go to the NaN"
                                                    : "Go to the Infinity");
  badge_->setText(to_qt(outcome_text(*report_)));
  badge_->setProperty("wrong", !report_->passed);
  badge_->style()->polish(badge_);
  verdict_->show_text(report_->summary, join(report_->notes, "\n"));
  plot_->set_chart(accuracy_figure(*report_, info_->origins, appearance_.naming()),
                   comparison_items(*report_));
  table_->set_listing(accuracy_listing(*report_, info_->origins, appearance_.naming()));
  show_detail();
}

void AccuracyPanel::go_to_suspect() {
  if (const std::optional<ChartItem> suspect = first_suspect(*report_))
    selection_.select(comparison_items(*report_).selection(*suspect));
}

void AccuracyPanel::showEvent(QShowEvent* event) {
  QStackedWidget::showEvent(event);
  show_detail();
}

void AccuracyPanel::show_detail() {
  if (!report_ || !isVisible()) return;
  const Parts& parts = plot_->parts();
  std::optional<ChartItem> worst;
  for (ChartItem item = 0; item < parts.size(); ++item) {
    if (parts[item] <= 0) continue;
    if (!worst || comparison_at(*report_, item).error > comparison_at(*report_, *worst).error) worst = item;
  }
  if (worst && !comparison_at(*report_, *worst).detail.empty()) {
    const Comparison& comparison = comparison_at(*report_, *worst);
    return detail_->show_text(cat(comparison.name, ": ", comparison.detail));
  }
  detail_->show_text(cat("An error is the largest difference from LibTorch, over the size of its values. ",
                         join(report_->notes, " ")));
}

}  // namespace spanlight::ui
