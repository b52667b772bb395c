#include "ui/panels/profile_panel.h"

#include <QButtonGroup>
#include <QMenu>
#include <QTime>
#include <QToolButton>
#include <QVBoxLayout>
#include <algorithm>
#include <array>
#include <set>

#include "core/protocol/profile_files.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "ui/charts/plot.h"
#include "ui/dialogs/dialogs.h"
#include "ui/logic/charts/listings.h"
#include "ui/logic/charts/run_figures.h"
#include "ui/logic/rules.h"
#include "ui/logic/wording.h"
#include "ui/panels/compare_page.h"
#include "ui/state/appearance.h"
#include "ui/state/feedback.h"
#include "ui/state/jobs.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

struct Format {
  const char* action_id;
  const char* name;
  const char* ending;
  const char* filter;
  std::string (*write)(const Origins&, const RunReport&, SpanNaming);
};

constexpr auto kFormats = std::to_array<Format>(
    {{"profile.export_csv", "CSV", ".profile.csv", "CSV (*.csv)", profile_csv},
     {"profile.export_json", "JSON", ".profile.json", "JSON (*.json)", profile_json},
     {"profile.export_trace", "a Perfetto Trace", ".trace.json", "Trace (*.json)", profile_trace}});

void export_profile(const OpenModel& model, const Results& results, SpanNaming naming, Feedback& feedback,
                    const Format& format, const std::string& path) {
  if (results.timings() == nullptr) return;
  try {
    model.require_not_in_use({"the profile", path});
    write_file(path, format.write(model.info()->origins, results.timings()->report, naming));
    feedback.report_success(to_qt("Exported " + base_name(path)));
  } catch (const Error& error) {
    feedback.report_failure("Could not export the profile", error.what());
  }
}

/// The layer that a view has entered is all that it shows, so to mark it would say nothing.
Items within(Level level, Items items) {
  items.parts = [level, parts = std::move(items.parts)](const Selection& selection,
                                                        const Coverage& coverage) {
    return selection == Selection::of(level.scope) ? Parts{} : parts(selection, coverage);
  };
  return items;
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

ProfilePanel::ProfilePanel(const OpenModel& model, Results& results, SharedSelection& selection,
                           const Appearance& appearance, Jobs& jobs, Feedback& feedback)
    : model_(model),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      feedback_(feedback),

      plot_(new LinkedPlot(selection, "chart")),
      kernels_(new LinkedTable(selection, "kernels", LinkedTable::Look::Compact)),
      compare_(new ComparePage(model, results, selection)),
      pages_(new QStackedWidget),
      views_(new QButtonGroup(this)),
      up_(new QToolButton),
      outdated_(outdated_button(results, "outdated", "profile", [this] { results_.run(true); })),
      heading_(new LineLabel("finding")),
      accounts_(new LineLabel("accounts")),
      peaks_(jobs) {
  setProperty("sheet", true);
  addWidget(empty_page(results_, "Compile the model and time each kernel, to see where the time goes.",
                       "Profile", [this] { results_.run(true); }));
  addWidget(make_results());
  kernels_->sortByColumn(kMedianColumn, Qt::DescendingOrder);
  connect(kernels_, &LinkedTable::opened, this, &ProfilePanel::show_step);
  connect(plot_, &Plot::opened, this, &ProfilePanel::open_item);
  connect(plot_, &Plot::closed, this, &ProfilePanel::leave);
  connect(compare_, &ComparePage::changed, this, &ProfilePanel::show_heading);
  connect(&peaks_, &QueryBase::finished, this, [this] {
    if (view_ == View::Roofline) peaks_.answer() != nullptr ? show_chart() : show_heading();
  });
  connect(&results, &Results::outdated, this, &ProfilePanel::take_profile);
  connect(up_, &QToolButton::clicked, this, &ProfilePanel::leave);
  connect(&model, &OpenModel::changed, this, &ProfilePanel::take_profile);
  connect(&results, &Results::times_changed, this, &ProfilePanel::take_profile);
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
  accounts_->setProperty("quiet", true);
  accounts_->setFont(text_font(12));
  accounts_->setContentsMargins(10, 1, 8, 3);
  auto* charted = new QWidget;
  auto* column = new QVBoxLayout(charted);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(halves(plot_, kernels_), 1);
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
      top_row({make_view_buttons(), up_, heading_, outdated_, code, keep, make_export_button()}));
  layout->addWidget(pages_, 1);
  return results;
}

QWidget* ProfilePanel::make_view_buttons() {
  auto* buttons = new QWidget;
  auto* row = new QHBoxLayout(buttons);
  row->setContentsMargins(0, 0, 8, 0);
  row->setSpacing(0);
  for (const auto& [name, text] : {std::pair{"layers_view", "Layers"},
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
  for (const Format& format : kFormats) {
    menu->addAction(
        add_action(format.action_id, QString("Export the Profile as %1…").arg(format.name), [this, &format] {
          ask_for_file(
              window(), {"Export the Profile", suggested_path(model_, format.ending), format.filter, true},
              [this, &format](const QString& path) {
                export_profile(model_, results_, appearance_.naming(), feedback_, format, path.toStdString());
              });
        }));
  }
  button->setText("Export…");
  connect(button, &QToolButton::clicked, menu,
          [=] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
  return button;
}

void ProfilePanel::take_profile() {
  const Timings* timings = results_.timings();
  const bool outdated = timings != nullptr && results_.are_timings_outdated();
  outdated_->setVisible(outdated);
  plot_->set_outdated(outdated);
  kernels_->set_outdated(outdated);
  // A plain run and a new plan leave the profile as it is, and its spans mean what they did.
  if (timings != nullptr && timings_ && timings->report.runs_ms == timings_->report.runs_ms) return;
  plot_->set_chart({}, {});
  kernels_->set_listing({});
  bars_.reset();
  listed_.reset();
  timings_.reset();
  info_ = model_.info();
  peaks_.clear();
  if (timings != nullptr) {
    timings_ = *timings;
    accounts_->show_text(accounts_text(*timings), accounts_explanation(*timings));
  } else {
    trail_ = {Level{}};
  }
  for (QAction* action : actions()) action->setEnabled(timings != nullptr);
  setCurrentIndex(timings != nullptr ? 1 : 0);
  const bool wants_comparison = compare_->take_profile();
  show_view(wants_comparison ? View::Compare : (timings != nullptr ? view_ : View::Layers));
}

void ProfilePanel::show_view(View view) {
  view_ = view;
  views_->button(static_cast<int>(view))->setChecked(true);
  pages_->setCurrentIndex(view == View::Compare ? 1 : 0);
  show_chart();
}

void ProfilePanel::show_chart() {
  if (!timings_) return;
  const Level level = view_ == View::Layers ? trail_.back() : Level{};
  bars_.emplace(profile(), level);
  if (listed_ != level) {
    listed_ = level;
    Listing steps = step_listing(profile(), bars_->steps());
    steps.items = within(level, std::move(steps.items));
    kernels_->set_listing(std::move(steps));
  }
  switch (view_) {
    case View::Layers:
      plot_->set_chart(bars_->figure(), within(level, bars_->items()));
      break;
    case View::Timeline:
      plot_->set_chart(timeline_figure(profile(), *bars_), timeline_items(profile(), *bars_));
      break;
    case View::Roofline:
      fetch_peaks();
      plot_->set_chart(roofline_figure(profile(), peaks()), step_items(timings_->report));
      break;
    case View::Latency:
      plot_->set_chart(latency_figure(timings_->report), {});
      break;
    case View::Arena:
      plot_->set_chart(arena_figure(profile()), step_items(timings_->report));
      break;
    case View::Compare:
      plot_->set_chart({}, {});
  }
  show_heading();
}

void ProfilePanel::show_heading() {
  up_->setVisible(view_ == View::Compare ? compare_->can_leave()
                                         : view_ == View::Layers && trail_.size() > 1);
  if (view_ == View::Compare) return heading_->show_text(compare_->verdict());
  if (view_ != View::Roofline) return heading_->show_text(plot_->figure().finding);
  std::vector<std::string> methods;
  for (const DevicePeaks& device : peaks().devices)
    methods.push_back(cat(device.device, ": ", device.method));
  std::string heading = plot_->figure().finding;
  if (peaks_.state() == QueryBase::State::Waiting) heading = "Measuring this machine's peaks…";
  if (peaks_.state() == QueryBase::State::Failed)
    heading = "The peaks could not be measured: " + peaks_.failure();
  heading_->show_text(heading, join(methods, "\n"));
}

void ProfilePanel::fetch_peaks() {
  std::set<std::string> devices;
  for (const KernelProfile& kernel : timings_->report.kernels) devices.insert(kernel.device);
  peaks_.ask_once({{devices.begin(), devices.end()}, timings_->report.threads}, {"Measuring the peaks"});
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
  if (view_ != View::Layers || is_own_pick || selection_.current().empty()) return;
  while (trail_.size() > 1 && !is_charted()) leave();
}

void ProfilePanel::open_item(ChartItem item) {
  if (view_ == View::Latency) return;
  const std::optional<Level> inside = view_ == View::Layers ? bars_->inside(item) : std::nullopt;
  plot_->pick(item);
  if (!inside) return show_slowest_kernel();
  trail_.push_back(*inside);
  show_chart();
}

void ProfilePanel::leave() {
  if (view_ == View::Compare) return compare_->leave();
  if (view_ != View::Layers || trail_.size() == 1) return;
  trail_.pop_back();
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
  results_.pin_run(cat(QTime::currentTime().toString("HH:mm").toStdString(), " · ",
                       time_text(timings_->report.median_ms), " · ",
                       rules.empty() ? "no rules" : join(rules, ", ")));
  feedback_.report_success("Pinned. Change a rule and profile again to compare.");
}

}  // namespace spanlight::ui
