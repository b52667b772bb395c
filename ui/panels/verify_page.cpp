#include "ui/panels/verify_page.h"

#include <QAction>
#include <QStackedWidget>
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

VerifyPage::VerifyPage(const OpenModel& model, Results& results, SharedSelection& selection,
                       const Appearance& appearance, QWidget* page_switch)
    : model_(model),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      body_(new QStackedWidget),
      plot_(new LinkedPlot(selection, "error_chart")),
      table_(new LinkedTable(selection, "errors", LinkedTable::Look::Compact)),
      badge_(plain_label()),
      verdict_(new LineLabel("accuracy_verdict")),
      detail_(new LineLabel("accuracy_detail")),
      outdated_(outdated_button(results, "accuracy_outdated", "verify", [this] { results_.verify(); })),
      suspect_(new QToolButton),
      extract_(named(new QToolButton, "extract_suspect")) {
  badge_->setObjectName("accuracy_badge");
  badge_->setFont(text_font(13, QFont::Bold));
  badge_->setContentsMargins(2, 5, 6, 5);
  suspect_->setObjectName("suspect");
  extract_->setText("Extract It…");
  extract_->setToolTip("Write it as a folder that runs in PyTorch, for a bug report");

  detail_->setProperty("quiet", true);
  detail_->setFont(text_font(12));
  detail_->setContentsMargins(10, 1, 8, 3);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(halves(plot_, table_), 1);
  layout->addWidget(detail_);
  body_->addWidget(empty_page(results_,
                              "Compare each kernel's result with what LibTorch makes of the same operands.",
                              "Verify", [this] { results_.verify(); }));
  body_->addWidget(page);
  auto* rows = new QVBoxLayout(this);
  rows->setContentsMargins({});
  rows->setSpacing(0);
  rows->addLayout(top_row({page_switch, badge_, verdict_, outdated_, suspect_, extract_}));
  rows->addWidget(body_, 1);
  show_report();

  connect(suspect_, &QToolButton::clicked, this, &VerifyPage::go_to_suspect);
  connect(extract_, &QToolButton::clicked, this, &VerifyPage::extract_suspect);
  connect(&model, &OpenModel::changed, this, &VerifyPage::show_report);
  connect(&results, &Results::outdated, this, &VerifyPage::show_report);
  connect(&appearance, &Appearance::naming_changed, this, &VerifyPage::show_report);
  connect(&results, &Results::verification_changed, this, &VerifyPage::take_report);
  connect(&selection, &SharedSelection::changed, this, &VerifyPage::show_detail);
}

void VerifyPage::take_report() {
  show_report();
  if (report_) go_to_suspect();
}

void VerifyPage::show_report() {
  plot_->set_chart({}, {});
  table_->set_listing({});
  info_ = model_.info();
  const VerifyReport* report = results_.verification();
  report_ = report != nullptr ? std::optional(*report) : std::nullopt;
  body_->setCurrentIndex(report_ ? 1 : 0);
  if (!report_) {
    for (QWidget* button : {outdated_, suspect_, extract_}) button->hide();
    badge_->clear();
    return verdict_->show_text({});
  }
  const bool outdated = results_.is_verification_outdated();
  outdated_->setVisible(outdated);
  plot_->set_outdated(outdated);
  table_->set_outdated(outdated);
  const std::optional<ChartItem> suspect = first_suspect(*report_);
  suspect_->setVisible(suspect.has_value());
  extract_->setVisible(suspect.has_value());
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

void VerifyPage::go_to_suspect() {
  if (const std::optional<ChartItem> suspect = first_suspect(*report_))
    selection_.select(comparison_items(*report_).selection(*suspect));
}

void VerifyPage::extract_suspect() {
  go_to_suspect();
  if (auto* extract = window()->findChild<QAction*>("file.extract")) extract->trigger();
}

void VerifyPage::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  show_detail();
}

void VerifyPage::show_detail() {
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
