#include "ui/panels/compare_page.h"

#include <QComboBox>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/support/text.h"
#include "ui/charts/listings.h"
#include "ui/charts/panel_parts.h"
#include "ui/widgets/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

std::vector<std::string> differences(const PinnedRun& before, const PinnedRun& after) {
  std::vector<std::string> found = ui::differences(before.options, after.options);
  if (before.report.threads != after.report.threads)
    found.push_back(cat("threads ", before.report.threads, " → ", after.report.threads));
  return found;
}

bool is_unsteady(const RunReport& report) {
  constexpr double kSteadySpread = 0.15;
  return spread(report.runs_ms) > kSteadySpread * report.median_ms;
}

}  // namespace

ComparePage::ComparePage(Document& document)
    : document_(document),
      plot_(document, "comparison_chart"),
      table_(document, "changes"),
      baselines_(new QComboBox),
      unpin_(new QToolButton),
      differences_(new LineLabel("differences")),
      caution_(plain_label("The runs were unsteady: was the machine busy?", "alert")) {
  baselines_->setObjectName("baselines");
  baselines_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  baselines_->setMinimumContentsLength(22);
  baselines_->setPlaceholderText("nothing yet");
  baselines_->setStyleSheet("padding: 1px 7px");
  unpin_->setObjectName("unpin");
  unpin_->setText("Unpin");
  unpin_->setStyleSheet("padding: 0 4px");
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(halves(plot_.get(), table_.get()), 1);
  QHBoxLayout* row = top_row({plain_label("Before:", "quiet"), baselines_, unpin_, differences_, caution_});
  row->setContentsMargins(10, 1, 8, 2);
  layout->addLayout(row);

  plot_->on_open = table_->on_open = [this](ChartItem layer) {
    if (!comparison_->bars_of(layer).empty()) show_level(layer);
  };
  plot_->on_leave = [this] { leave(); };
  connect(baselines_, &QComboBox::activated, this, &ComparePage::compare);
  connect(unpin_, &QToolButton::clicked, this, [this] { document_.unpin(baselines_->currentIndex()); });
  connect(&document, &Document::pins_changed, this, &ComparePage::list_baselines);
  connect(&document, &Document::selection_changed, this, &ComparePage::follow_selection);
  connect(&document, &Document::model_changed, this, [this](bool same_file) {
    if (!same_file) current_ = previous_ = std::nullopt;
    list_baselines();
  });
}

bool ComparePage::take_profile() {
  const Timings* timings = document_.timings();
  bool is_news = false;
  if (timings != nullptr) {
    PinnedRun next{"", document_.timings_options(), summarised(document_.model()->origins, timings->report)};
    if (current_ && !differences(*current_, next).empty()) {
      previous_ = std::move(current_);
      is_news = true;
    }
    const std::vector<PinnedRun>& pins = document_.pinned_runs();
    is_news = is_news || (!current_ && !pins.empty() && !differences(pins.back(), next).empty());
    current_ = std::move(next);
  }
  list_baselines();
  return is_news;
}

const PinnedRun* ComparePage::baseline() const {
  const int index = baselines_->currentIndex();
  if (index < 0) return nullptr;
  if (index < std::ssize(document_.pinned_runs())) return &document_.pinned_runs()[index];
  return previous_ ? &*previous_ : nullptr;
}

/// The choice stays where it can. Otherwise it is the last pin that is not the profile itself.
void ComparePage::list_baselines() {
  const std::vector<PinnedRun>& pins = document_.pinned_runs();
  const auto is_current = [this](const PinnedRun& run) {
    return current_ && run.report.runs_ms == current_->report.runs_ms;
  };
  QStringList names;
  int best = previous_ ? std::ssize(pins) : std::ssize(pins) - 1;
  for (const PinnedRun& pin : pins) {
    if (!is_current(pin)) best = names.size();
    names << to_qt(pin.name);
  }
  if (previous_) names << "The profile before the change";
  const int chosen = baselines_->currentIndex();
  const bool keeps = chosen >= 0 && chosen < std::ssize(pins) && names[chosen] == baselines_->currentText() &&
                     names.size() == baselines_->count() && !is_current(pins[chosen]);
  baselines_->clear();
  baselines_->addItems(names);
  baselines_->setCurrentIndex(keeps ? chosen : best);
  baselines_->setEnabled(!names.isEmpty());
  compare();
}

void ComparePage::compare() {
  plot_->set_figure({});
  table_->set_listing({});
  plot_.set_items({});
  table_.set_items({});
  comparison_.reset();
  subject_.reset();
  level_ = RunComparison::kKernels;
  model_ = document_.model();
  const PinnedRun* before = baseline();
  unpin_->setVisible(before != nullptr && baselines_->currentIndex() < std::ssize(document_.pinned_runs()));
  differences_->show_text("");
  caution_->hide();
  if (!isVisible() || before == nullptr || !current_ || document_.timings() == nullptr) return on_change();
  plot_->set_outdated(document_.are_timings_outdated());
  table_->set_outdated(document_.are_timings_outdated());
  const std::vector<std::string> changes = differences(*before, *current_);
  differences_->show_text("Now: " + (changes.empty() ? "the same rules and options" : join(changes, ", ")));
  caution_->setVisible(is_unsteady(before->report) || is_unsteady(current_->report));
  comparison_.emplace(before->report, current_->report);
  subject_ = comparison_->layer_of_interest(changed_globs(before->options, current_->options));
  show_level(comparison_->level_showing(subject_.value_or(RunComparison::kKernels)));
}

void ComparePage::showEvent(QShowEvent* /*event*/) {
  if (comparison_) return follow_selection(this);
  compare();
}

void ComparePage::show_level(ChartItem level) {
  level_ = level;
  plot_->set_figure(comparison_->figure(level));
  table_->set_listing(change_listing(*comparison_, level));
  plot_.set_items(comparison_->items(model_->origins));
  table_.set_items(comparison_->items(model_->origins));
  on_change();
}

void ComparePage::leave() {
  if (comparison_) show_level(comparison_->level_showing(level_));
}

void ComparePage::follow_selection(const QObject* picker) {
  if (!comparison_ || !isVisible() || model_ != document_.model()) return;
  const std::vector<ScopeId>& scopes = document_.selection().scopes;
  const auto layer =
      scopes.size() == 1 ? comparison_->find_layer(model_->origins[scopes.front()].path) : std::nullopt;
  if (layer && *layer != RunComparison::kKernels && picker != this) {
    subject_ = layer;
    const bool is_own_pick = picker == plot_.get() || picker == table_.get();
    if (!is_own_pick && comparison_->level_showing(*layer) != level_)
      return show_level(comparison_->level_showing(*layer));
  }
  plot_.follow(picker);
  table_.follow(picker);
  on_change();
}

std::string ComparePage::verdict() const {
  if (!comparison_) return "Change a rule and profile again, or pin this run to compare later ones with";
  if (baseline() != nullptr && baseline()->report.runs_ms == current_->report.runs_ms)
    return "This is the pinned run itself: change a rule, and profile again";
  const std::string whole = (*comparison_)[RunComparison::kWholeRun].sentence();
  return subject_ ? cat((*comparison_)[*subject_].sentence(), "  ·  ", whole) : whole;
}

}  // namespace spanlight::ui
