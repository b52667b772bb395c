#include "ui/panels/profile_panel.h"

#include <QButtonGroup>
#include <QComboBox>
#include <QGraphicsOpacityEffect>
#include <QMenu>
#include <QTime>
#include <QToolButton>
#include <QVBoxLayout>
#include <algorithm>

#include "core/support/text.h"
#include "ui/charts/plot.h"
#include "ui/logic/charts/group_figure.h"
#include "ui/logic/charts/listings.h"
#include "ui/logic/charts/run_figures.h"
#include "ui/logic/rules.h"
#include "ui/logic/wording.h"
#include "ui/panels/compare_page.h"
#include "ui/panels/findings_list.h"
#include "ui/panels/profile_export.h"
#include "ui/panels/unsteady_notice.h"
#include "ui/state/appearance.h"
#include "ui/state/feedback.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/rule_editor.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

/// The layer that a view has entered is all that it shows, so to mark it would say nothing.
Items within(Level level, Items items) {
  items.parts = [level, parts = std::move(items.parts)](const Selection& selection,
                                                        const Coverage& coverage) {
    return selection == Selection::of(level.scope) ? Parts{} : parts(selection, coverage);
  };
  return items;
}

/// A place for widgets of which one at a time is shown.
QWidget* one_of(std::initializer_list<QWidget*> widgets) {
  auto* place = new QWidget;
  auto* layout = new QVBoxLayout(place);
  layout->setContentsMargins({});
  for (QWidget* widget : widgets) layout->addWidget(widget);
  return place;
}

QToolButton* button_for(const char* name, QAction* action, const QString& text, const QString& tip) {
  action->setIconText(text);
  action->setToolTip(tip);
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setDefaultAction(action);
  return button;
}

}  // namespace

ProfilePanel::ProfilePanel(const OpenModel& model, RuleEditor& rules, Results& results,
                           SharedSelection& selection, const Appearance& appearance, Feedback& feedback)
    : model_(model),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      feedback_(feedback),
      findings_(new FindingsList(selection)),
      plot_(new LinkedPlot(selection, "chart")),
      kernels_(new LinkedTable(selection, "kernels", LinkedTable::Look::Compact)),
      group_table_(new LinkedTable(selection, "groups", LinkedTable::Look::Compact)),
      compare_(new ComparePage(model, results, selection)),
      pages_(new QStackedWidget),
      views_(new QButtonGroup(this)),
      groupings_(named(new QComboBox, "groupings")),
      up_(new QToolButton),
      outdated_(outdated_button(results, "outdated", "profile", [this] { results_.run(true); })),
      heading_(new LineLabel("finding")),
      accounts_(new LineLabel("accounts")) {
  setProperty("sheet", true);
  addWidget(empty_page(results_, "Compile the model and time each kernel, to see where the time goes.",
                       "Profile", [this] { results_.run(true); }));
  addWidget(make_results());
  auto* fading = new QGraphicsOpacityEffect(findings_);
  fading->setOpacity(0.5);
  fading->setEnabled(false);
  findings_->setGraphicsEffect(fading);
  kernels_->sortByColumn(kMedianColumn, Qt::DescendingOrder);
  connect(kernels_, &LinkedTable::opened, this, &ProfilePanel::show_step);
  connect(plot_, &Plot::opened, this, &ProfilePanel::open_item);
  connect(plot_, &Plot::closed, this, &ProfilePanel::leave);
  connect(compare_, &ComparePage::changed, this, [this] {
    if (timings_) show_heading();
  });
  connect(group_table_, &LinkedTable::opened, this, &ProfilePanel::open_group);
  connect(groupings_, &QComboBox::activated, this, &ProfilePanel::show_chart);
  connect(findings_, &FindingsList::remedy_chosen, this, [this, &rules](const RuleEdit& edit) {
    const ModelOptions before = model_.options();
    rules.set(edit.options);
    results_.profile_against(before, model_.threads());
  });
  connect(&results, &Results::can_run_changed, this, &ProfilePanel::follow_can_run);
  connect(&results, &Results::outdated, this, &ProfilePanel::take_profile);
  connect(up_, &QToolButton::clicked, this, &ProfilePanel::leave);
  connect(&model, &OpenModel::changed, this, &ProfilePanel::take_profile);
  connect(&results, &Results::times_changed, this, &ProfilePanel::take_profile);
  connect(&results, &Results::torch_times_changed, this, [this] {
    if (timings_ && results_.torch_times() != nullptr) show_view(View::Compare);
  });
  connect(&selection, &SharedSelection::changed, this, &ProfilePanel::follow_selection);
  connect(&appearance, &Appearance::naming_changed, this, [this] {
    listed_.reset();
    show_chart();
  });
}

NamedProfile ProfilePanel::profile() const {
  return {info_->origins, *timings_, appearance_.naming(), appearance_.hues()};
}

QAction* ProfilePanel::add_action(const char* id, const QString& text, const std::function<void()>& act) {
  QAction* action = make_action(id, text, {}, this, act);
  action->setEnabled(false);
  addAction(action);
  return action;
}

QWidget* ProfilePanel::make_results() {
  up_->setObjectName("up");
  up_->setIcon(icon("up"));
  up_->setToolTip("Back to the enclosing layer (Backspace)");
  groupings_->addItem("by layer");
  for (const Grouping grouping : kGroupings) groupings_->addItem(to_qt(cat("by ", grouping)));
  groupings_->setToolTip(
      "Add up the time by layer, by role across blocks, by module class, or by PyTorch op");
  groupings_->setStyleSheet("padding: 2px 7px");
  accounts_->setProperty("quiet", true);
  accounts_->setFont(text_font(12));
  accounts_->setContentsMargins(10, 1, 8, 3);
  auto* charted = new QWidget;
  auto* column = new QVBoxLayout(charted);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(halves(one_of({findings_, plot_}), one_of({kernels_, group_table_})), 1);
  column->addWidget(accounts_);
  pages_->addWidget(charted);
  pages_->addWidget(compare_);

  QToolButton* code = button_for(
      "show_kernel",
      add_action("profile.show_kernel", "Show the Slowest Kernel", [this] { show_slowest_kernel(); }),
      "Show Kernel", "Read the code of the slowest kernel of the selection, or of the chart");
  QToolButton* keep = button_for("pin", add_action("profile.pin", "Pin This Run", [this] { pin(); }), "Pin",
                                 "Keep this profile, in the workspace too, to compare later ones with");
  auto* results = new QWidget;
  auto* layout = new QVBoxLayout(results);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(
      top_row({make_view_buttons(), groupings_, up_, heading_, outdated_, code, keep, make_export_button()}));
  layout->addWidget(new UnsteadyNotice(results_));
  layout->addWidget(pages_, 1);
  return results;
}

QWidget* ProfilePanel::make_view_buttons() {
  auto* buttons = new QWidget;
  auto* row = new QHBoxLayout(buttons);
  row->setContentsMargins(0, 0, 8, 0);
  row->setSpacing(0);
  for (const auto& [name, text] : {std::pair{"why_view", "Why"},
                                   {"layers_view", "Layers"},
                                   {"timeline_view", "Timeline"},
                                   {"roofline_view", "Roofline"},
                                   {"latency_view", "Latency"},
                                   {"arena_view", "Arena"},
                                   {"compare_view", "Compare"}}) {
    auto* button = named(new QToolButton, name);
    button->setText(text);
    button->setCheckable(true);
    button->setProperty("choice", true);
    views_->addButton(button, row->count());
    row->addWidget(button);
  }
  views_->button(0)->setChecked(true);
  connect(views_, &QButtonGroup::idClicked, this, [this](int id) { show_view(static_cast<View>(id)); });
  return buttons;
}

QWidget* ProfilePanel::make_export_button() {
  auto* button = new QToolButton;
  auto* menu = new QMenu(button);
  for (QAction* action : profile_export_actions(*this, model_, results_, appearance_, feedback_)) {
    action->setEnabled(false);
    addAction(action);
    menu->addAction(action);
  }
  button->setText("Export…");
  connect(button, &QToolButton::clicked, menu,
          [=] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
  return button;
}

void ProfilePanel::follow_can_run() {
  findings_->set_can_try(results_.can_run() && !results_.are_timings_outdated());
}

void ProfilePanel::take_profile() {
  const Timings* timings = results_.timings();
  const bool outdated = timings != nullptr && results_.are_timings_outdated();
  outdated_->setVisible(outdated);
  findings_->graphicsEffect()->setEnabled(outdated);
  plot_->set_outdated(outdated);
  kernels_->set_outdated(outdated);
  group_table_->set_outdated(outdated);
  follow_can_run();
  // A plain run and a new plan leave the profile as it is, and its spans mean what they did.
  if (timings != nullptr && timings_ && timings->report.runs_ms == timings_->report.runs_ms) return;
  plot_->set_chart({}, {});
  kernels_->set_listing({});
  group_table_->set_listing({});
  bars_.reset();
  listed_.reset();
  timings_.reset();
  info_ = model_.info();
  if (timings != nullptr) {
    timings_ = *timings;
    accounts_->show_text(accounts_text(*timings), accounts_explanation(*timings));
    findings_->set_findings(find_causes(info_->origins, timings->report, results_.timings_options()),
                            timings->report);
    follow_can_run();
  } else {
    trail_ = {Level{}};
    role_trail_ = {0};
  }
  for (QAction* action : actions()) action->setEnabled(timings != nullptr);
  setCurrentIndex(timings != nullptr ? 1 : 0);
  const bool wants_comparison = compare_->take_profile();
  show_view(wants_comparison ? View::Compare : (timings != nullptr ? view_ : View::Why));
}

void ProfilePanel::show_view(View view) {
  view_ = view;
  views_->button(static_cast<int>(view))->setChecked(true);
  pages_->setCurrentIndex(view == View::Compare ? 1 : 0);
  show_chart();
}

void ProfilePanel::show_chart() {
  if (!timings_) return;
  const std::optional<Grouping> grouped = grouping();
  const auto show_instead = [](bool is_first, QWidget* first, QWidget* second) {
    (is_first ? second : first)->hide();
    (is_first ? first : second)->show();
  };
  show_instead(view_ == View::Why, findings_, plot_);
  show_instead(grouped.has_value(), group_table_, kernels_);
  groupings_->setVisible(view_ == View::Layers);
  const Level level = view_ == View::Layers && !grouped ? trail_.back() : Level{};
  bars_.emplace(profile(), level);
  if (listed_ != level) {
    listed_ = level;
    Listing steps = step_listing(profile(), bars_->steps());
    steps.items = within(level, std::move(steps.items));
    kernels_->set_listing(std::move(steps));
  }
  switch (view_) {
    case View::Layers:
      grouped ? show_groups(*grouped) : plot_->set_chart(bars_->figure(), within(level, bars_->items()));
      break;
    case View::Timeline:
      plot_->set_chart(timeline_figure(profile(), *bars_), timeline_items(profile(), *bars_));
      break;
    case View::Roofline:
      plot_->set_chart(roofline_figure(profile()), step_items(timings_->report));
      break;
    case View::Latency:
      plot_->set_chart(latency_figure(timings_->report), {});
      break;
    case View::Arena:
      plot_->set_chart(arena_figure(profile()), step_items(timings_->report));
      break;
    case View::Why:
    case View::Compare:
      plot_->set_chart({}, {});
  }
  show_heading();
}

std::optional<Grouping> ProfilePanel::grouping() const {
  const int chosen = groupings_->currentIndex();
  return view_ == View::Layers && chosen > 0 ? std::optional(kGroupings.at(chosen - 1)) : std::nullopt;
}

void ProfilePanel::show_groups(Grouping grouping) {
  plot_->set_chart({}, {});
  group_table_->set_listing({});
  groups_ = grouping == Grouping::Role ? groups_within(info_->origins, timings_->report, role_trail_.back())
                                       : time_groups(info_->origins, timings_->report, grouping);
  plot_->set_chart(group_figure(groups_, grouping, timings_->total()), group_items(groups_));
  group_table_->set_listing(group_listing(groups_, timings_->total()));
}

void ProfilePanel::show_heading() {
  const bool has_entered =
      grouping() ? grouping() == Grouping::Role && role_trail_.size() > 1 : trail_.size() > 1;
  up_->setVisible(view_ == View::Compare ? compare_->can_leave() : view_ == View::Layers && has_entered);
  if (view_ == View::Compare) return heading_->show_text(compare_->verdict());
  if (view_ == View::Why) return heading_->show_text(floors_text(*timings_));
  std::vector<std::string> methods;
  if (view_ == View::Roofline) {
    for (const DevicePeaks& device : timings_->report.peaks)
      methods.push_back(cat(device.device, ": ", device.method));
  }
  heading_->show_text(plot_->figure().finding, join(methods, "\n"));
}

void ProfilePanel::showEvent(QShowEvent* event) {
  QStackedWidget::showEvent(event);
  follow_selection(nullptr);
}

void ProfilePanel::follow_selection(const QObject* picker) {
  if (!bars_ || !isVisible() || results_.timings() == nullptr) return;
  // The chart climbs until it has something of the selection.
  const auto is_charted = [this] {
    return std::ranges::any_of(bars_->items().parts(selection_.current(), selection_.coverage()),
                               [](float part) { return part > 0; });
  };
  const bool is_own_pick = picker == plot_ || picker == kernels_;
  if (view_ != View::Layers || grouping() || is_own_pick || selection_.current().empty()) return;
  while (trail_.size() > 1 && !is_charted()) leave();
}

void ProfilePanel::open_item(ChartItem item) {
  if (view_ == View::Latency) return;
  if (grouping()) return open_group(item);
  const std::optional<Level> inside = view_ == View::Layers ? bars_->inside(item) : std::nullopt;
  plot_->pick(item);
  if (!inside) return show_slowest_kernel();
  trail_.push_back(*inside);
  show_chart();
}

void ProfilePanel::open_group(ChartItem item) {
  plot_->pick(item);
  const std::optional<uint32_t> role = groups_.at(item).role;
  if (!role) return show_slowest_kernel();
  role_trail_.push_back(*role);
  show_chart();
}

void ProfilePanel::leave() {
  if (view_ == View::Compare) return compare_->leave();
  if (view_ != View::Layers) return;
  if (grouping() == Grouping::Role && role_trail_.size() > 1) role_trail_.pop_back();
  if (!grouping() && trail_.size() > 1) trail_.pop_back();
  show_chart();
}

void ProfilePanel::show_slowest_kernel() {
  const RunReport& report = timings_->report;
  const Parts parts = step_items(report).parts(selection_.current(), selection_.coverage());
  std::vector<ChartItem> steps = bars_->steps();
  std::erase_if(steps, [&](ChartItem step) { return step >= report.kernels.size(); });
  if (steps.empty()) return;
  show_step(std::ranges::max(
      steps, {}, [&](ChartItem step) { return std::pair(parts[step], report.kernels[step].median_ms); }));
}

void ProfilePanel::show_step(ChartItem step) {
  if (step >= timings_->report.kernels.size()) return;
  kernels_->pick(step);
  emit kernel_requested();
}

void ProfilePanel::pin() {
  const auto is_this = [this](const PinnedRun& run) {
    return run.report.runs_ms == timings_->report.runs_ms;
  };
  if (std::ranges::any_of(results_.pinned_runs(), is_this))
    return feedback_.report_success("This run is pinned already");
  const std::vector<std::string> rules = scope_rule_texts(results_.timings_options());
  const std::string& machine = timings_->report.machine;
  results_.pin_run(cat(QTime::currentTime().toString("HH:mm").toStdString(), " · ",
                       time_text(timings_->report.median_ms), machine.empty() ? "" : " on " + machine, " · ",
                       rules.empty() ? "no rules" : join(rules, ", ")));
  feedback_.report_success("Pinned. Change a rule and profile again to compare.");
}

}  // namespace spanlight::ui
