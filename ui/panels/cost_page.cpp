#include "ui/panels/cost_page.h"

#include <QMenu>
#include <QSplitter>
#include <QStackedWidget>
#include <QStyle>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/protocol/accuracy_text.h"
#include "core/support/text.h"
#include "ui/charts/plot.h"
#include "ui/logic/charts/noise_figures.h"
#include "ui/panels/distribution_view.h"
#include "ui/state/appearance.h"
#include "ui/state/results.h"
#include "ui/state/rule_editor.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

CostPage::CostPage(const OpenModel& model, RuleEditor& rules, Results& results, SharedSelection& selection,
                   const Appearance& appearance, QWidget* page_switch, const QList<QAction*>& references)
    : model_(model),
      rules_(rules),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      body_(new QStackedWidget),
      plot_(new LinkedPlot(selection, "noise_chart")),
      table_(new LinkedTable(selection, "noise_layers", LinkedTable::Look::Compact)),
      distribution_(new DistributionView),
      reference_(named(new QToolButton, "cost_reference")),
      badge_(named(plain_label(), "cost_badge")),
      summary_(new LineLabel("cost_summary")),
      detail_(new LineLabel("cost_detail")),
      outdated_(
          outdated_button(results, "cost_outdated", "measure", [this] { results_.measure_accuracy(); })),
      remedy_(named(new QToolButton, "cost_remedy")),
      worst_(named(new QToolButton, "cost_worst")) {
  badge_->setFont(text_font(13, QFont::Bold));
  badge_->setContentsMargins(2, 5, 6, 5);
  remedy_->setText("Try the Rule");
  reference_->setToolTip("Choose what to measure against");
  auto* menu = new QMenu(reference_);
  menu->addActions(references);

  body_->addWidget(empty_page(results, "Run the model beside its reference, and compare each layer.",
                              "Measure Accuracy", [this] { results_.measure_accuracy(); }));
  body_->addWidget(make_results());
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top_row({page_switch, badge_, summary_, outdated_, remedy_, worst_, reference_}));
  layout->addWidget(body_, 1);

  connect(reference_, &QToolButton::clicked, menu,
          [this, menu] { menu->popup(reference_->mapToGlobal(reference_->rect().bottomLeft())); });
  connect(worst_, &QToolButton::clicked, this, &CostPage::go_to_worst);
  connect(remedy_, &QToolButton::clicked, this, &CostPage::apply_remedy);
  connect(&model, &OpenModel::changed, this, &CostPage::show_report);
  connect(&results, &Results::outdated, this, &CostPage::show_report);
  connect(&results, &Results::can_run_changed, this, [this] { remedy_->setEnabled(results_.can_run()); });
  connect(&appearance, &Appearance::naming_changed, this, &CostPage::show_report);
  connect(&results, &Results::accuracy_changed, this, [this] {
    show_report();
    go_to_worst();
  });
  connect(&selection, &SharedSelection::changed, this, &CostPage::show_selected);
  show_heading();
}

QWidget* CostPage::make_results() {
  detail_->setProperty("quiet", true);
  detail_->setFont(text_font(12));
  detail_->setContentsMargins(10, 1, 8, 3);
  auto* thirds = new QSplitter;
  for (QWidget* part : std::initializer_list<QWidget*>{plot_, table_, distribution_}) thirds->addWidget(part);
  thirds->setChildrenCollapsible(false);
  thirds->setSizes({2700, 3700, 3600});
  auto* results = new QWidget;
  auto* layout = new QVBoxLayout(results);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(thirds, 1);
  layout->addWidget(detail_);
  return results;
}

void CostPage::show_report() {
  plot_->set_chart({}, {});
  table_->set_listing({});
  info_ = model_.info();
  report_ = results_.accuracy();
  body_->setCurrentIndex(report_ ? 1 : 0);
  show_heading();
  if (!report_) return;
  plot_->set_outdated(results_.is_accuracy_outdated());
  table_->set_outdated(results_.is_accuracy_outdated());
  distribution_->set_outdated(results_.is_accuracy_outdated());
  plot_->set_chart(noise_figure(*report_, info_->origins, appearance_.naming()), layer_items(*report_));
  table_->set_listing(noise_listing(*report_, info_->origins, appearance_.naming()));
  show_selected();
}

void CostPage::show_heading() {
  const bool is_outdated = report_ && results_.is_accuracy_outdated();
  const bool overflows = report_ && report_->first_overflow;
  reference_->setText(
      to_qt(cat("Against ", report_ ? report_->reference : "float32", "…")).replace('&', "&&"));
  outdated_->setVisible(is_outdated);
  worst_->setVisible(report_ && report_->worst_layer);
  worst_->setText(overflows ? "Go to the Overflow" : "Go to the Worst Layer");
  remedy_->setVisible(overflows && !is_outdated && !report_->first_overflow->remedy_glob.empty());
  if (overflows)
    remedy_->setToolTip(
        to_qt(cat("Add ", report_->first_overflow->remedy_glob, "=float32, and measure again")));
  badge_->setText(!report_    ? ""
                  : overflows ? "Overflow"
                              : to_qt("Error " + relative_error_text(report_->error)));
  badge_->setProperty("wrong", overflows || (report_ && report_->error >= kWorstError));
  badge_->style()->polish(badge_);
  summary_->show_text(report_ ? report_->summary : "", report_ ? join(report_->notes, "\n") : "");
}

void CostPage::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  show_selected();
}

void CostPage::show_selected() {
  if (!report_ || !isVisible()) return;
  const std::optional<size_t> index = worst_selected(*report_, plot_->parts());
  const std::string notes = join(report_->notes, " ");
  if (!index) {
    distribution_->clear();
    return detail_->show_text("More decibels are better: each 6 dB is one bit. " + notes);
  }
  const LayerAccuracy& layer = report_->layers[*index];
  const auto name_of = [&](const LayerAccuracy& one) {
    return info_->origins.name(one.spans.front(), appearance_.naming());
  };
  std::optional<NamedDistribution> operand;
  if (const Distribution* read = operand_distribution(*report_, layer))
    operand = {layer.operand ? name_of(report_->layers[*layer.operand])
                             : info_->inputs.at(*layer.operand_input).name,
               *read};
  distribution_->show_tensors({name_of(layer), layer.distribution}, operand, report_->samples > 1);
  detail_->show_text(cat(name_of(layer), ": ", layer_accuracy_text(layer), ' ', notes));
}

void CostPage::go_to_worst() {
  if (report_->worst_layer) selection_.select(layer_items(*report_).selection(*report_->worst_layer));
}

void CostPage::apply_remedy() {
  ModelOptions options = rules_.current();
  const PrecisionRule rule{report_->first_overflow->remedy_glob, Precision::Float32};
  std::erase_if(options.precisions, [&](const PrecisionRule& earlier) { return earlier.glob == rule.glob; });
  options.precisions.push_back(rule);
  rules_.set(options);
  results_.measure_accuracy();
}

}  // namespace spanlight::ui
