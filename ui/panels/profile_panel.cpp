#include "ui/panels/profile_panel.h"

#include <QHBoxLayout>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>
#include <algorithm>

#include "core/support/text.h"
#include "ui/charts/bar_chart.h"
#include "ui/panels/widgets.h"
#include "ui/state/wording.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

/// A scope's name, with its parent's where it is only a number.
std::string short_name(const Origins& origins, ScopeId id) {
  const Scope& scope = origins[id];
  if (id == kRootScope) return scope_title(scope);
  const bool is_number = scope.name.find_first_not_of("0123456789") == std::string::npos;
  return is_number && scope.parent != kRootScope ? cat(origins[scope.parent].name, '.', scope.name)
                                                 : scope.name;
}

}  // namespace

ProfilePanel::ProfilePanel(Document& document)
    : document_(document),
      chart_(new BarChart([this](size_t bar) { pick_bar(bar); }, [this](size_t bar) { enter_bar(bar); })),
      kernels_(new LinkedTable(document)),
      up_(new QToolButton),
      heading_(plain_label()),
      outdated_(plain_label("Outdated: the model has changed since", "alert")) {
  setProperty("sheet", true);
  chart_->setObjectName("chart");
  outdated_->setObjectName("outdated");
  kernels_->setObjectName("kernels");
  kernels_->setWordWrap(false);
  kernels_->setTextElideMode(Qt::ElideMiddle);
  auto* halves = new QSplitter;
  halves->addWidget(make_chart_side());
  halves->addWidget(kernels_);
  halves->setChildrenCollapsible(false);
  halves->setSizes({5200, 4800});
  addWidget(make_invitation());
  addWidget(halves);

  connect(up_, &QToolButton::clicked, this, &ProfilePanel::leave);
  connect(&document, &Document::model_changed, this, &ProfilePanel::show_profile);
  connect(&document, &Document::times_changed, this, &ProfilePanel::show_profile);
  connect(&document, &Document::naming_changed, this, &ProfilePanel::show_profile);
  connect(&document, &Document::selection_changed, this, &ProfilePanel::follow_selection);
}

QWidget* ProfilePanel::make_invitation() {
  auto* page = new QWidget;
  auto* button = new QPushButton(icon("profile"), "Profile");
  connect(button, &QPushButton::clicked, this, [this] { document_.run(true); });
  connect(&document_, &Document::activity_changed, button, [this, button] {
    button->setEnabled(document_.activity() == nullptr && !document_.ir_stages().empty());
  });
  auto* layout = new QVBoxLayout(page);
  layout->addStretch();
  layout->addWidget(
      plain_label("Compile the model and time each kernel, to see where the time goes.", "quiet"), 0,
      Qt::AlignHCenter);
  layout->addWidget(button, 0, Qt::AlignHCenter);
  layout->addStretch();
  return page;
}

QWidget* ProfilePanel::make_chart_side() {
  up_->setObjectName("up");
  up_->setIcon(icon("up"));
  up_->setToolTip("Back to the enclosing layer");
  QLabel* hint = plain_label("Double-click a bar to look inside", "quiet");
  hint->setFont(text_font(11));
  hint->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  hint->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  heading_->setMinimumWidth(1);
  auto* top = new QHBoxLayout;
  top->setContentsMargins(6, 2, 12, 0);
  top->setSpacing(6);
  top->addWidget(up_);
  top->addWidget(heading_);
  top->addWidget(outdated_);
  top->addWidget(hint, 1);
  auto* side = new QWidget;
  auto* layout = new QVBoxLayout(side);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top);
  layout->addWidget(chart_, 1);
  return side;
}

void ProfilePanel::show_profile() {
  const Timings* timings = document_.timings();
  setCurrentIndex(timings != nullptr ? 1 : 0);
  if (timings == nullptr) {
    trail_ = {kRootScope};
    bars_.clear();
    return kernels_->set_table({});
  }
  outdated_->setVisible(document_.are_timings_outdated());
  kernels_->set_table(kernel_table(document_.model()->origins, *timings, document_.naming()));
  show_bars();
}

void ProfilePanel::enter(ScopeId scope) {
  trail_.push_back(scope);
  show_bars();
}

void ProfilePanel::enter_bar(size_t bar) {
  const ScopeId scope = bars_[bar].scope;
  if (!bars_[bar].own && !document_.model()->origins[scope].children.empty()) enter(scope);
}

void ProfilePanel::leave() {
  if (trail_.size() > 1) trail_.pop_back();
  show_bars();
}

void ProfilePanel::pick_bar(size_t bar) {
  document_.select(bars_[bar].own ? Selection{.spans = bars_[bar].spans} : Selection::of(bars_[bar].scope),
                   this);
}

double ProfilePanel::selected_time(const LayerBar& bar) const {
  double milliseconds = 0;
  for (const SpanId span : bar.spans) {
    if (document_.coverage().covers(span)) milliseconds += document_.timings()->by_span[span.value];
  }
  return milliseconds;
}

void ProfilePanel::follow_selection(const QObject* picker) {
  if (document_.timings() == nullptr) return;
  const bool is_charted =
      std::ranges::any_of(bars_, [&](const LayerBar& bar) { return selected_time(bar) > 0; });
  if (picker != this && !is_charted && !document_.selection().empty()) trail_ = {kRootScope};
  show_bars();
}

void ProfilePanel::show_bars() {
  const Origins& origins = document_.model()->origins;
  const Timings& timings = *document_.timings();
  const ScopeId root = trail_.back();
  bars_ = layer_bars(origins, timings, root);
  std::vector<Bar> shown;
  for (const LayerBar& bar : bars_) {
    const char* suffix = bar.own && !origins[bar.scope].children.empty() ? " (own)" : "";
    shown.push_back({to_qt(short_name(origins, bar.scope) + suffix),
                     to_qt(cat(scope_title(origins[bar.scope]), suffix, '\n', time_text(bar.milliseconds),
                               " · ", share_text(bar.milliseconds, timings.total()))),
                     bar.milliseconds, selected_time(bar)});
  }
  chart_->set_bars(std::move(shown), document_.are_timings_outdated());
  up_->setEnabled(trail_.size() > 1);
  double copies = 0;
  for (const CopyProfile& copy : timings.report.copies) copies += copy.median_ms;
  const std::string besides =
      root == kRootScope && copies > 0 ? cat(", and ", time_text(copies), " of copies") : "";
  heading_->setText(to_qt(cat("Time by layer in ", root == kRootScope ? "the model" : origins[root].path,
                              " · ", time_text(timings.by_scope[root.value]), besides)));
}

}  // namespace spanlight::ui
