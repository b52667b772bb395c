#include "ui/panels/accuracy_panel.h"

#include <QStyle>
#include <QToolButton>
#include <QVBoxLayout>
#include <algorithm>

#include "core/support/text.h"
#include "ui/charts/listings.h"
#include "ui/logic/charts/accuracy_figure.h"
#include "ui/charts/panel_parts.h"
#include "ui/widgets/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {

AccuracyPanel::AccuracyPanel(Document& document)
    : document_(document),
      plot_(document, "error_chart"),
      table_(document, "errors"),
      badge_(plain_label()),
      verdict_(new LineLabel("accuracy_verdict")),
      detail_(new LineLabel("accuracy_detail")),
      outdated_(outdated_button(document, "accuracy_outdated", "verify", [this] { document_.verify(); })),
      suspect_(new QToolButton) {
  setProperty("sheet", true);
  badge_->setObjectName("accuracy_badge");
  badge_->setFont(text_font(13, QFont::Bold));
  badge_->setContentsMargins(2, 5, 6, 5);
  suspect_->setObjectName("suspect");

  detail_->setProperty("quiet", true);
  detail_->setFont(text_font(12));
  detail_->setContentsMargins(10, 1, 8, 3);
  auto* results = new QWidget;
  auto* layout = new QVBoxLayout(results);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top_row({badge_, verdict_, outdated_, suspect_}));
  layout->addWidget(halves(plot_.get(), table_.get()), 1);
  layout->addWidget(detail_);
  addWidget(invitation(document,
                       "Compare each kernel's result with what LibTorch makes of the same operands.",
                       "Verify", [this] { document_.verify(); }));
  addWidget(results);

  connect(suspect_, &QToolButton::clicked, this, &AccuracyPanel::go_to_suspect);
  connect(&document, &Document::model_changed, this, &AccuracyPanel::show_report);
  connect(&document, &Document::naming_changed, this, &AccuracyPanel::show_report);
  connect(&document, &Document::verification_changed, this, &AccuracyPanel::take_report);
  connect(&document, &Document::selection_changed, this, &AccuracyPanel::follow_selection);
}

void AccuracyPanel::take_report() {
  show_report();
  if (!report_) return;
  document_.set_colour_by(ColourBy::Error);
  go_to_suspect();
}

void AccuracyPanel::show_report() {
  plot_->set_figure({});
  table_->set_listing({});
  plot_.set_items({});
  table_.set_items({});
  model_ = document_.model();
  const VerifyReport* report = document_.verification();
  report_ = report != nullptr ? std::optional(*report) : std::nullopt;
  setCurrentIndex(report_ ? 1 : 0);
  if (!report_) return;
  const bool outdated = document_.is_verification_outdated();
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
  plot_->set_figure(accuracy_figure(*report_, model_->origins, document_.naming()));
  table_->set_listing(accuracy_listing(*report_, model_->origins, document_.naming()));
  plot_.set_items(comparison_items(*report_));
  table_.set_items(comparison_items(*report_));
  follow_selection(nullptr);
}

void AccuracyPanel::go_to_suspect() {
  if (const std::optional<ChartItem> suspect = first_suspect(*report_))
    document_.select(comparison_items(*report_).selection(*suspect));
}

void AccuracyPanel::showEvent(QShowEvent* event) {
  QStackedWidget::showEvent(event);
  follow_selection(nullptr);
}

void AccuracyPanel::follow_selection(const QObject* picker) {
  if (!report_ || !isVisible()) return;
  plot_.follow(picker);
  table_.follow(picker);
  const Parts& parts = plot_->parts();
  std::optional<ChartItem> worst;
  for (ChartItem item = 0; item < parts.size(); ++item) {
    if (parts[item] > 0 &&
        (!worst || comparison_at(*report_, item).error > comparison_at(*report_, *worst).error))
      worst = item;
  }
  if (worst && !comparison_at(*report_, *worst).detail.empty()) {
    const Comparison& comparison = comparison_at(*report_, *worst);
    return detail_->show_text(cat(comparison.name, ": ", comparison.detail));
  }
  detail_->show_text(cat("An error is the largest difference from LibTorch, over the size of its values. ",
                         join(report_->notes, " ")));
}

}  // namespace spanlight::ui
