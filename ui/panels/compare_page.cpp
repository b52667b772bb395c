#include "ui/panels/compare_page.h"

#include <QComboBox>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/support/text.h"
#include "ui/charts/plot.h"
#include "ui/logic/charts/aligned_run.h"
#include "ui/logic/charts/listings.h"
#include "ui/logic/charts/run_differences.h"
#include "ui/logic/rules.h"
#include "ui/logic/wording.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

/// Marks PyTorch's entry among the baselines.
constexpr const char* kPyTorchEntry = "pytorch";

}  // namespace

ComparePage::ComparePage(const OpenModel& model, Results& results, SharedSelection& selection)
    : model_(model),
      results_(results),
      selection_(selection),
      plot_(new LinkedPlot(selection, "comparison_chart")),
      table_(new LinkedTable(selection, "changes", LinkedTable::Look::Compact)),
      baselines_(new QComboBox),
      unpin_(new QToolButton),
      alternate_(named(new QToolButton, "alternate")),
      differences_(new LineLabel("differences")),
      caution_(named(plain_label({}, "alert"), "comparison_caution")) {
  baselines_->setObjectName("baselines");
  baselines_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  baselines_->setMinimumContentsLength(22);
  baselines_->setPlaceholderText("nothing yet");
  baselines_->setStyleSheet("padding: 1px 7px");
  unpin_->setObjectName("unpin");
  unpin_->setText("Unpin");
  unpin_->setStyleSheet("padding: 0 4px");
  alternate_->setText("Run Both in Turn");
  alternate_->setToolTip("Measure both again in alternating runs, so that a busy machine slows them alike");
  alternate_->setStyleSheet("padding: 0 4px");
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(halves(plot_, table_), 1);
  QHBoxLayout* row =
      top_row({plain_label("Before:", "quiet"), baselines_, unpin_, differences_, caution_, alternate_});
  row->setContentsMargins(10, 1, 8, 2);
  layout->addLayout(row);

  connect(plot_, &Plot::opened, this, &ComparePage::enter);
  connect(table_, &LinkedTable::opened, this, &ComparePage::enter);
  connect(plot_, &Plot::closed, this, &ComparePage::leave);
  connect(&results, &Results::outdated, this, &ComparePage::compare);
  connect(baselines_, &QComboBox::activated, this, &ComparePage::compare);
  connect(unpin_, &QToolButton::clicked, this, [this] { results_.unpin(baselines_->currentIndex()); });
  connect(alternate_, &QToolButton::clicked, this,
          [this] { results_.profile_against(baseline()->options, baseline()->report.threads); });
  connect(&results, &Results::can_run_changed, this, [this] { alternate_->setEnabled(results_.can_run()); });
  connect(&results, &Results::pins_changed, this, &ComparePage::list_baselines);
  connect(&results, &Results::torch_times_changed, this, [this] {
    list_baselines();
    choose_pytorch();
  });
  connect(&selection, &SharedSelection::changed, this, &ComparePage::follow_selection);
  connect(&model, &OpenModel::changed, this, [this](bool same_file) {
    if (!same_file) current_ = previous_ = std::nullopt;
    list_baselines();
  });
}

bool ComparePage::take_profile() {
  const Timings* timings = results_.timings();
  bool is_news = false;
  const bool is_first = timings != nullptr && !current_;
  if (timings != nullptr) {
    PinnedRun next{"", results_.timings_options(), summarised(model_.info()->origins, timings->report)};
    if (const PinnedRun* alternated = results_.alternated_baseline()) {
      previous_ = *alternated;
      is_news = true;
    } else if (current_ && !run_differences(*current_, next).empty()) {
      previous_ = std::move(current_);
      is_news = true;
    }
    const std::vector<PinnedRun>& pins = results_.pinned_runs();
    is_news = is_news || (!current_ && !pins.empty() && !run_differences(pins.back(), next).empty());
    current_ = std::move(next);
  }
  list_baselines();
  if (timings != nullptr && results_.alternated_baseline() != nullptr) {
    baselines_->setCurrentIndex(static_cast<int>(results_.pinned_runs().size()));
    compare();
  }
  return is_news || (is_first && is_against_pytorch());
}

bool ComparePage::is_against_pytorch() const {
  return results_.torch_times() != nullptr && baselines_->currentData() == QVariant(kPyTorchEntry);
}

void ComparePage::choose_pytorch() {
  if (results_.torch_times() == nullptr) return;
  baselines_->setCurrentIndex(baselines_->count() - 1);
  compare();
}

const PinnedRun* ComparePage::baseline() const {
  const int index = baselines_->currentIndex();
  if (index < 0 || is_against_pytorch()) return nullptr;
  if (index < std::ssize(results_.pinned_runs())) return &results_.pinned_runs()[index];
  return previous_ ? &*previous_ : nullptr;
}

/// The choice stays where it can. Otherwise it is the last pin that is not the profile itself.
void ComparePage::list_baselines() {
  const std::vector<PinnedRun>& pins = results_.pinned_runs();
  const auto is_current = [this](const PinnedRun& run) {
    return current_ && run.report.runs_ms == current_->report.runs_ms;
  };
  QStringList names;
  int best = previous_ ? std::ssize(pins) : std::ssize(pins) - 1;
  for (const PinnedRun& pin : pins) {
    const bool is_of_open_file = pin.options.path == model_.options().path;
    if (!is_current(pin) && (is_of_open_file || !previous_)) best = names.size();
    names << to_qt(is_of_open_file ? pin.name : cat(base_name(pin.options.path), " · ", pin.name));
  }
  const PinnedRun* alternated = results_.alternated_baseline();
  if (previous_) names << (alternated != nullptr ? to_qt(alternated->name) : "The profile before the change");
  const int chosen = baselines_->currentIndex();
  const bool is_pin = chosen >= 0 && chosen < std::ssize(pins);
  const qsizetype entries = names.size() + (results_.torch_times() != nullptr ? 1 : 0);
  const bool is_same_list =
      is_pin && entries == baselines_->count() && names[chosen] == baselines_->currentText();
  const bool keeps = is_same_list && !is_current(pins[chosen]);
  const bool keeps_pytorch = is_against_pytorch();
  baselines_->clear();
  baselines_->addItems(names);
  if (const TorchTimes* torch = results_.torch_times()) {
    baselines_->addItem(to_qt(record_title(torch->record)), kPyTorchEntry);
    if (keeps_pytorch || best < 0) best = baselines_->count() - 1;
  }
  baselines_->setCurrentIndex(keeps ? chosen : best);
  baselines_->setEnabled(baselines_->count() > 0);
  compare();
}

void ComparePage::compare() {
  plot_->set_chart({}, {});
  table_->set_listing({});
  comparison_.reset();
  subject_.reset();
  level_ = RunComparison::kKernels;
  info_ = model_.info();
  const PinnedRun* before = baseline();
  unpin_->setVisible(before != nullptr && baselines_->currentIndex() < std::ssize(results_.pinned_runs()));
  differences_->show_text("");
  caution_->hide();
  caution_->setToolTip({});
  alternate_->hide();
  const bool has_baseline = before != nullptr || is_against_pytorch();
  if (!isVisible() || !has_baseline || !current_ || results_.timings() == nullptr) return emit changed();
  plot_->set_outdated(results_.are_timings_outdated());
  table_->set_outdated(results_.are_timings_outdated());
  if (is_against_pytorch()) return compare_with_pytorch(*results_.torch_times());
  const std::vector<std::string> changes = run_differences(*before, *current_);
  differences_->show_text("Now: " + (changes.empty() ? "the same rules and options" : join(changes, ", ")));
  caution_->setText(to_qt(caution_text(*before, *current_)));
  caution_->setVisible(!caution_->text().isEmpty());
  alternate_->setVisible(can_alternate(*before, *current_) && !results_.are_timings_outdated());
  comparison_.emplace(
      is_another_file(*before, *current_) ? aligned_with(before->report, current_->report) : before->report,
      current_->report, changed_globs(before->options, current_->options));
  subject_ = comparison_->subject();
  show_level(comparison_->first_level());
}

void ComparePage::compare_with_pytorch(const TorchTimes& torch) {
  differences_->show_text(cat(record_accounts(torch.record), ' ', join(torch.record.notes, " ")));
  std::vector<std::string> cautions = torch.differences(results_.timings()->report);
  if (!current_->report.is_steady()) cautions.emplace_back("This profile was unsteady");
  if (!cautions.empty()) {
    caution_->setText(to_qt(cautions.front()));
    caution_->setToolTip(plain_tooltip(to_qt(join(cautions, "\n"))));
    caution_->show();
  }
  comparison_.emplace(torch.as_report(info_->origins), current_->report);
  subject_ = comparison_->subject();
  show_level(comparison_->first_level());
}

void ComparePage::showEvent(QShowEvent* /*event*/) {
  if (comparison_) return follow_selection(this);
  compare();
}

void ComparePage::show_level(ChartItem level) {
  level_ = level;
  Figure figure = comparison_->figure(level);
  Listing listing = change_listing(*comparison_, level, info_->origins);
  if (is_against_pytorch()) {
    figure.keys.at(0).name = listing.columns.at(1).title = "PyTorch";
    figure.keys.at(1).name = listing.columns.at(2).title = "Spanlight";
  }
  plot_->set_chart(std::move(figure), comparison_->items(info_->origins));
  table_->set_listing(std::move(listing));
  emit changed();
}

void ComparePage::enter(ChartItem layer) {
  if (!comparison_->bars_of(layer).empty()) show_level(layer);
}

void ComparePage::leave() {
  if (comparison_) show_level(comparison_->level_showing(level_));
}

void ComparePage::follow_selection(const QObject* picker) {
  if (!comparison_ || !isVisible() || info_ != model_.info()) return;
  std::vector<ScopeId> scopes = selection_.current().scopes;
  for (const CallId call : selection_.current().calls) scopes.push_back(info_->origins[call].scope);
  const auto layer =
      scopes.size() == 1 ? comparison_->find_layer(info_->origins[scopes.front()].path) : std::nullopt;
  if (layer && *layer != RunComparison::kKernels && picker != this) {
    subject_ = layer;
    const bool is_own_pick = picker == plot_ || picker == table_;
    if (!is_own_pick && comparison_->level_showing(*layer) != level_)
      return show_level(comparison_->level_showing(*layer));
  }
  emit changed();
}

std::string ComparePage::verdict() const {
  if (!comparison_) return "Change a rule and profile again, or pin this run to compare later ones with";
  if (baseline() != nullptr && baseline()->report.runs_ms == current_->report.runs_ms)
    return "This is the pinned run itself: change a rule, and profile again";
  const std::string whole = (*comparison_)[RunComparison::kWholeRun].sentence();
  return subject_ ? cat((*comparison_)[*subject_].sentence(), "  ·  ", whole) : whole;
}

}  // namespace spanlight::ui
