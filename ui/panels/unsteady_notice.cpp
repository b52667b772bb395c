#include "ui/panels/unsteady_notice.h"

#include <QHBoxLayout>
#include <QPushButton>
#include <algorithm>

#include "core/analysis/run_wording.h"
#include "ui/state/results.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

UnsteadyNotice::UnsteadyNotice(Results& results)
    : results_(results), text_(new LineLabel("unsteady")), again_(named(new QPushButton, "measure_longer")) {
  setProperty("notice", true);
  text_->setProperty("alert", true);
  text_->setFont(text_font(12));
  again_->setFont(text_font(12));
  again_->setProperty("slim", true);
  again_->setFocusPolicy(Qt::TabFocus);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(10, 2, 8, 3);
  row->addWidget(text_, 1);
  row->addWidget(again_);
  connect(again_, &QPushButton::clicked, this, [this] {
    results_.set_seconds(longer_seconds());
    const PinnedRun* baseline = results_.alternated_baseline();
    if (baseline == nullptr) return results_.run(true);
    results_.profile_against(baseline->options, baseline->report.threads);
  });
  connect(&results, &Results::times_changed, this, &UnsteadyNotice::refresh);
  connect(&results, &Results::seconds_changed, this, &UnsteadyNotice::refresh);
  connect(&results, &Results::can_run_changed, this, [this] { again_->setEnabled(results_.can_run()); });
  hide();
}

int UnsteadyNotice::longer_seconds() const {
  const auto* longer = std::ranges::upper_bound(kMeasuringSeconds, results_.seconds());
  return longer != kMeasuringSeconds.end() ? *longer : results_.seconds();
}

void UnsteadyNotice::refresh() {
  const Timings* timings = results_.timings();
  setVisible(timings != nullptr && !timings->report.is_steady());
  if (timings != nullptr) text_->show_text(unsteadiness_text(timings->report));
  again_->setText(QString("Measure for %1 s").arg(longer_seconds()));
}

}  // namespace spanlight::ui
