#include "ui/panels/scaling_panel.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "core/options/table.h"
#include "core/protocol/scaling_text.h"
#include "core/support/error.h"
#include "ui/charts/plot.h"
#include "ui/panels/scaling_form.h"
#include "ui/state/results.h"
#include "ui/state/rule_editor.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

ScalingPanel::ScalingPanel(OpenModel& model, RuleEditor& rules, const Results& results,
                           SharedSelection& selection, const Jobs& jobs, Feedback& feedback)
    : model_(model),
      rules_(rules),
      jobs_(jobs),
      feedback_(feedback),
      form_(new ScalingForm(model, results, jobs)),
      pages_(named(new QTabBar, "scaling_pages")),
      grouping_(named(new QComboBox, "scaling_grouping")),
      point_(named(new QComboBox, "scaling_point")),
      finding_(new LineLabel("scaling_finding")),
      outdated_(
          outdated_button(results, "scaling_outdated", "sweep", [this] { ask(report_->is_estimated); })),
      apply_(named(new QPushButton, "scaling_apply")),
      remarks_(quiet_line("scaling_remarks")),
      whole_(new QStackedWidget),
      bodies_(new QStackedWidget),
      message_(named(message_label(), "scaling_message")),
      growth_(new LinkedPlot(selection, "scaling_chart")),
      costs_(new LinkedTable(selection, "scaling_costs", LinkedTable::Look::Compact)),
      prefill_(named(new Plot, "scaling_prefill")),
      decoding_(named(new Plot, "scaling_decoding")),
      rates_(new LinkedTable(selection, "scaling_rates", LinkedTable::Look::Compact)),
      split_(new LinkedPlot(selection, "scaling_split")),
      parts_(new LinkedTable(selection, "scaling_parts", LinkedTable::Look::Compact)) {
  setObjectName("scaling");
  whole_->addWidget(message_);
  whole_->addWidget(make_results());
  addWidget(form_);
  addWidget(whole_);
  setChildrenCollapsible(false);
  setStretchFactor(1, 1);
  setSizes({300, 1000});
  setFocusProxy(form_);
  connect(form_, &ScalingForm::submitted, this, &ScalingPanel::ask);
  connect(pages_, &QTabBar::currentChanged, this, &ScalingPanel::refresh);
  for (const QComboBox* choice : {grouping_, point_})
    connect(choice, &QComboBox::currentIndexChanged, this, &ScalingPanel::refresh);
  connect(apply_, &QPushButton::clicked, this, &ScalingPanel::apply_split);
  connect(&jobs, &Jobs::activity_changed, this, &ScalingPanel::take_partial_answer);
  connect(&model, &OpenModel::replaced, this, &ScalingPanel::follow_model);
  connect(&model, &OpenModel::changed, this, &ScalingPanel::refresh);
  connect(&results, &Results::outdated, this, &ScalingPanel::refresh);
}

QWidget* ScalingPanel::make_results() {
  pages_->setProperty("segments", true);
  pages_->setExpanding(false);
  pages_->setUsesScrollButtons(false);
  for (const char* title : {"Time", "Memory", "Tokens", "Split"}) pages_->addTab(title);
  grouping_->addItems({"By role", "By layer"});
  point_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  point_->setToolTip("The size whose costs the table lists. Growth is against the smallest.");
  apply_->setToolTip(
      "Replace the default device and the placement rules with the plan's. Undo takes them back.");
  auto* rates = new QSplitter;
  for (QWidget* part : std::initializer_list<QWidget*>{prefill_, decoding_, rates_}) rates->addWidget(part);
  rates->setChildrenCollapsible(false);
  rates->setSizes({3100, 3100, 3800});
  bodies_->addWidget(halves(growth_, costs_));
  bodies_->addWidget(rates);
  bodies_->addWidget(halves(split_, parts_));
  remarks_->setContentsMargins(10, 1, 10, 2);

  auto* sheet = new QWidget;
  QHBoxLayout* heading = lay_out_sheet(*sheet, bodies_);
  heading->setContentsMargins(8, 3, 8, 3);
  for (QWidget* part :
       std::initializer_list<QWidget*>{pages_, finding_, outdated_, grouping_, point_, apply_})
    heading->addWidget(part, part == finding_ ? 1 : 0);
  sheet->layout()->addWidget(remarks_);
  return sheet;
}

void ScalingPanel::ask(bool estimates) {
  const char* action = estimates ? "estimate the model" : "sweep the model";
  ScalingRequest request;
  try {
    request = form_->request(estimates);
  } catch (const Error& error) {
    return feedback_.report_failure(QString("Could not ") + action, error.what());
  }
  is_waiting_ = true;
  const auto take_whole = [this](ScalingReport report) {
    is_waiting_ = false;
    take(std::move(report));
  };
  model_.ask(std::move(request), {estimates ? "Estimating" : "Sweeping", action, /*is_long=*/true}, this,
             take_whole, [this](const std::string& /*reason*/) { is_waiting_ = false; });
}

/// Only one long job runs at a time, so a partial answer meanwhile is this one's.
void ScalingPanel::take_partial_answer() {
  const Progress* progress = jobs_.activity();
  if (is_waiting_ && progress != nullptr && !progress->partial_answer.empty())
    take(decode_scaling_report(progress->partial_answer));
}

void ScalingPanel::take(ScalingReport report) {
  const bool has_new_split = report.split && !(report_ && report_->split);
  report_ = std::make_shared<const ScalingReport>(std::move(report));
  options_ = model_.options();
  threads_ = model_.threads();
  revision_ = model_.revision();
  {
    const QSignalBlocker quiet_point(point_);
    const QSignalBlocker quiet_pages(pages_);
    point_->clear();
    for (const ScalingPoint& point : report_->points) point_->addItem(QString("At %1").arg(point.size));
    point_->setCurrentIndex(point_->count() - 1);
    const int page = has_new_split ? kSplit : pages_->currentIndex();
    pages_->setTabVisible(kTokens, has_token_rates(*report_));
    pages_->setTabVisible(kSplit, report_->split.has_value());
    pages_->setCurrentIndex(pages_->isTabVisible(page) ? page : kTime);
  }
  refresh();
}

void ScalingPanel::follow_model(const PreviousModel& previous) {
  if (!report_) return;
  if (!previous.same_file || !same_origins(previous.info->origins, model_.info()->origins))
    return report_.reset();
  // An estimate with a split is already that of the model under the plan's rules.
  const bool was_current = revision_ + 1 == model_.revision() && threads_ == model_.threads();
  if (was_current && report_->split && model_.options() == with_split(options_, *report_->split))
    revision_ = model_.revision();
}

bool ScalingPanel::is_split_applied() const {
  return agree_on(Affects::Lowering, model_.options(), with_split(model_.options(), *report_->split));
}

void ScalingPanel::apply_split() { rules_.set(with_split(rules_.current(), *report_->split)); }

void ScalingPanel::refresh() {
  if (!isVisible()) return;
  whole_->setCurrentIndex(report_ ? 1 : 0);
  if (!report_) {
    return message_->setText(
        model_.axes().empty()
            ? "The file fixes every size; export it with --dynamic NAME:AXIS to see how its cost grows.\n"
              "Estimate gives its FLOPs, bytes, memory and floors without a run, and can split it across "
              "devices."
            : "Measure shows how time and memory grow with an axis, layer by layer.\n"
              "Estimate does so without a run, for a model of any size, and can split it across devices.");
  }
  const auto page = static_cast<Page>(pages_->currentIndex());
  const bool shows_costs = page == kTime || page == kMemory;
  grouping_->setVisible(shows_costs);
  point_->setVisible(shows_costs && report_->points.size() > 1);
  apply_->setVisible(page == kSplit);
  show_page(page);
  show_remarks();
  const bool is_outdated = revision_ != model_.revision();
  outdated_->setText(report_->is_estimated ? "Outdated: estimate again" : "Outdated: measure again");
  outdated_->setVisible(is_outdated);
  for (Plot* plot : std::initializer_list<Plot*>{growth_, prefill_, decoding_, split_})
    plot->set_outdated(is_outdated);
  for (LinkedTable* table : {costs_, rates_, parts_}) table->set_outdated(is_outdated);
}

void ScalingPanel::show_page(Page page) {
  const Origins& origins = model_.info()->origins;
  const auto show_chart = [this](LinkedPlot& plot, LinkedFigure chart) {
    finding_->show_text(chart.figure.finding);
    plot.set_chart(std::move(chart.figure), std::move(chart.items));
  };
  if (page == kTokens) {
    bodies_->setCurrentIndex(1);
    prefill_->set_figure(token_figure(report_, &ScalingPoint::prefill));
    decoding_->set_figure(token_figure(report_, &ScalingPoint::decoding));
    for (Plot* plot : {prefill_, decoding_}) plot->setVisible(!plot->figure().boxes.empty());
    rates_->set_listing(token_listing(*report_));
    finding_->show_text(token_finding(*report_));
  } else if (page == kSplit) {
    bodies_->setCurrentIndex(2);
    show_chart(*split_, split_figure(report_, origins));
    parts_->set_listing(split_listing(report_, origins));
    apply_->setText(is_split_applied() ? "Applied" : "Apply the Rules");
    apply_->setEnabled(!is_split_applied());
  } else {
    bodies_->setCurrentIndex(0);
    const ScalingChoice choice{page == kMemory, grouping_->currentIndex() == 1};
    show_chart(*growth_, growth_figure(report_, origins, choice));
    costs_->set_listing(cost_listing(report_, origins, point_->currentIndex(), choice));
    costs_->setColumnHidden(1, report_->is_estimated);
  }
}

void ScalingPanel::show_remarks() {
  std::vector<std::string> remarks;
  for (const RefusedSize& refused : report_->refused) remarks.push_back(refused.reason);
  if (!std::ranges::all_of(report_->points, &ScalingPoint::is_steady))
    remarks.emplace_back("The machine was busy or the runs disagreed, so these times may not hold.");
  remarks.insert(remarks.end(), report_->notes.begin(), report_->notes.end());
  remarks_->show_text(join(remarks, " "));
  remarks_->setVisible(!remarks.empty());
}

}  // namespace spanlight::ui
