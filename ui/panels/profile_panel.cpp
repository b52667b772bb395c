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
#include "ui/charts/listings.h"
#include "ui/logic/charts/run_figures.h"
#include "ui/charts/panel_parts.h"
#include "ui/dialogs/dialogs.h"
#include "ui/panels/compare_page.h"
#include "ui/logic/wording.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

struct Format {
  const char* name;
  const char* ending;
  const char* filter;
  std::string (*write)(const Origins&, const RunReport&, SpanNaming);
};

constexpr auto kFormats =
    std::to_array<Format>({{"CSV", ".profile.csv", "CSV (*.csv)", profile_csv},
                           {"JSON", ".profile.json", "JSON (*.json)", profile_json},
                           {"a Perfetto Trace", ".trace.json", "Trace (*.json)", profile_trace}});

void export_profile(Document& document, const Format& format, const std::string& path) {
  if (document.timings() == nullptr) return;
  try {
    document.require_not_in_use({"the profile", path});
    write_file(path, format.write(document.model()->origins, document.timings()->report, document.naming()));
    emit document.succeeded(to_qt("Exported " + base_name(path)));
  } catch (const Error& error) {
    emit document.failed("Could not export the profile", error.what());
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

QToolButton* button_for(QAction* action, const QString& text, const QString& tip) {
  action->setIconText(text);
  action->setToolTip(tip);
  auto* button = new QToolButton;
  button->setObjectName(text);
  button->setDefaultAction(action);
  return button;
}

}  // namespace

ProfilePanel::ProfilePanel(Document& document, std::function<void()> show_kernel)
    : document_(document),
      show_kernel_(std::move(show_kernel)),
      plot_(document, "chart"),
      kernels_(document, "kernels"),
      compare_(new ComparePage(document)),
      pages_(new QStackedWidget),
      views_(new QButtonGroup(this)),
      up_(new QToolButton),
      outdated_(outdated_button(document, "outdated", "profile", [this] { document_.run(true); })),
      heading_(new LineLabel("finding")),
      accounts_(new LineLabel("accounts")) {
  setProperty("sheet", true);
  addWidget(invitation(document, "Compile the model and time each kernel, to see where the time goes.",
                       "Profile", [this] { document_.run(true); }));
  addWidget(make_results());
  kernels_->sortByColumn(kMedianColumn, Qt::DescendingOrder);
  kernels_->on_open = [this](ChartItem step) { show_step(step); };
  plot_->on_open = [this](ChartItem item) { open_item(item); };
  plot_->on_leave = [this] { leave(); };
  compare_->on_change = [this] { show_heading(); };
  connect(up_, &QToolButton::clicked, this, &ProfilePanel::leave);
  connect(&document, &Document::model_changed, this, &ProfilePanel::take_profile);
  connect(&document, &Document::times_changed, this, &ProfilePanel::take_profile);
  connect(&document, &Document::selection_changed, this, &ProfilePanel::follow_selection);
  connect(&document, &Document::naming_changed, this, [this] {
    listed_.reset();
    show_chart();
  });
}

QAction* ProfilePanel::add_action(const QString& text, const std::function<void()>& act) {
  auto* action = new QAction(text, this);
  action->setObjectName(text);
  action->setEnabled(false);
  connect(action, &QAction::triggered, this, act);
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
  column->addWidget(halves(plot_.get(), kernels_.get()), 1);
  column->addWidget(accounts_);
  pages_->addWidget(charted);
  pages_->addWidget(compare_);

  QToolButton* code =
      button_for(add_action("Show the Slowest Kernel", [this] { show_slowest_kernel(); }), "Show Kernel",
                 "Read the code of the slowest kernel of the selection, or of the chart");
  QToolButton* keep = button_for(add_action("Pin This Run", [this] { pin(); }), "Pin",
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
  for (const char* name : {"Layers", "Timeline", "Roofline", "Latency", "Arena", "Compare"}) {
    auto* button = new QToolButton;
    button->setObjectName(QString(name) + " view");
    button->setText(name);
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
    menu->addAction(add_action(QString("Export the Profile as %1…").arg(format.name), [this, &format] {
      ask_for_file(
          window(), {"Export the Profile", suggested_path(document_, format.ending), format.filter, true},
          [this, &format](const QString& path) { export_profile(document_, format, path.toStdString()); });
    }));
  }
  button->setText("Export…");
  connect(button, &QToolButton::clicked, menu,
          [=] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
  return button;
}

void ProfilePanel::take_profile() {
  const Timings* timings = document_.timings();
  const bool outdated = timings != nullptr && document_.are_timings_outdated();
  outdated_->setVisible(outdated);
  plot_->set_outdated(outdated);
  kernels_->set_outdated(outdated);
  // A plain run and a new plan leave the profile as it is, and its spans mean what they did.
  if (timings != nullptr && timings_ && timings->report.runs_ms == timings_->report.runs_ms) return;
  plot_->set_figure({});
  kernels_->set_listing({});
  plot_.set_items({});
  kernels_.set_items({});
  bars_.reset();
  listed_.reset();
  timings_.reset();
  model_ = document_.model();
  peaks_.reset();
  peaks_status_.clear();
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
    kernels_->set_listing(step_listing(profile(), bars_->steps()));
    kernels_.set_items(within(level, step_items(timings_->report)));
  }
  const auto show = [this](Figure figure, Items items) {
    plot_->set_figure(std::move(figure));
    plot_.set_items(std::move(items));
  };
  switch (view_) {
    case View::Layers:
      show(bars_->figure(), within(level, bars_->items()));
      break;
    case View::Timeline:
      show(timeline_figure(profile(), *bars_), timeline_items(profile(), *bars_));
      break;
    case View::Roofline:
      fetch_peaks();
      show(roofline_figure(profile(), peaks_.value_or(PeaksReport{})), step_items(timings_->report));
      break;
    case View::Latency:
      show(latency_figure(timings_->report), {});
      break;
    case View::Arena:
      show(arena_figure(profile()), step_items(timings_->report));
      break;
    case View::Compare:
      show({}, {});
  }
  show_heading();
}

void ProfilePanel::show_heading() {
  up_->setVisible(view_ == View::Compare ? compare_->can_leave()
                                         : view_ == View::Layers && trail_.size() > 1);
  if (view_ == View::Compare) return heading_->show_text(compare_->verdict());
  if (view_ != View::Roofline) return heading_->show_text(plot_->figure().finding);
  std::vector<std::string> methods;
  for (const DevicePeaks& device : peaks_.value_or(PeaksReport{}).devices)
    methods.push_back(cat(device.device, ": ", device.method));
  heading_->show_text(peaks_status_.empty() ? plot_->figure().finding : peaks_status_, join(methods, "\n"));
}

void ProfilePanel::fetch_peaks() {
  if (peaks_ || !peaks_status_.empty()) return;
  std::set<std::string> devices;
  for (const KernelProfile& kernel : timings_->report.kernels) devices.insert(kernel.device);
  const auto adopt = [this](PeaksReport peaks) {
    peaks_ = std::move(peaks);
    peaks_status_.clear();
    if (view_ == View::Roofline) show_chart();
  };
  const auto give_up = [this](const std::string& reason) {
    peaks_status_ = reason.empty() ? "" : "The peaks could not be measured: " + reason;
    show_heading();
  };
  if (document_.ask<PeaksReport>(PeaksRequest{{devices.begin(), devices.end()}, timings_->report.threads},
                                 {"Measuring the peaks"}, this, adopt, give_up))
    peaks_status_ = "Measuring this machine's peaks…";
}

void ProfilePanel::showEvent(QShowEvent* event) {
  QStackedWidget::showEvent(event);
  follow_selection(nullptr);
}

void ProfilePanel::follow_selection(const QObject* picker) {
  if (!bars_ || !isVisible() || document_.timings() == nullptr) return;
  // The chart climbs until it has something of the selection.
  const auto is_charted = [this] {
    return std::ranges::any_of(bars_->items().parts(document_.selection(), document_.coverage()),
                               [](float part) { return part > 0; });
  };
  const bool is_own_pick = picker == plot_.get() || picker == kernels_.get();
  while (view_ == View::Layers && trail_.size() > 1 && !is_own_pick && !document_.selection().empty() &&
         !is_charted())
    leave();
  plot_.follow(picker);
  kernels_.follow(picker);
}

void ProfilePanel::open_item(ChartItem item) {
  if (view_ == View::Latency) return;
  const std::optional<Level> inside = view_ == View::Layers ? bars_->inside(item) : std::nullopt;
  plot_.pick(item);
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
  const Parts parts = step_items(report).parts(document_.selection(), document_.coverage());
  std::vector<ChartItem> steps = bars_->steps();
  std::erase_if(steps, [&](ChartItem step) { return step >= report.kernels.size(); });
  if (steps.empty()) return;
  show_step(std::ranges::max(
      steps, {}, [&](ChartItem step) { return std::pair(parts[step], report.kernels[step].median_ms); }));
}

void ProfilePanel::show_step(ChartItem step) {
  if (step >= timings_->report.kernels.size()) return;
  kernels_.pick(step);
  if (show_kernel_) show_kernel_();
}

void ProfilePanel::pin() {
  const auto is_this = [this](const PinnedRun& run) {
    return run.report.runs_ms == timings_->report.runs_ms;
  };
  if (std::ranges::any_of(document_.pinned_runs(), is_this))
    return emit document_.succeeded("This run is pinned already");
  const ModelOptions& options = document_.timings_options();
  std::vector<std::string> rules = options.placements;
  rules.insert(rules.end(), options.offloads.begin(), options.offloads.end());
  if (options.device != ModelOptions().device) rules.insert(rules.begin(), options.device);
  document_.pin_run(cat(QTime::currentTime().toString("HH:mm").toStdString(), " · ",
                        time_text(timings_->report.median_ms), " · ",
                        rules.empty() ? "no rules" : join(rules, ", ")));
  emit document_.succeeded("Pinned. Change a rule and profile again to compare.");
}

}  // namespace spanlight::ui
