#include "ui/window/prediction_strip.h"

#include <QHBoxLayout>

#include "core/protocol/prediction_text.h"
#include "core/support/text.h"
#include "ui/state/results.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

PredictionStrip::PredictionStrip(const OpenModel& model, const Results& results)
    : results_(results),
      heading_(named(plain_label({}, "quiet"), "prediction_heading")),
      text_(new LineLabel("prediction")) {
  setObjectName("predictions");
  heading_->setFont(text_font(13, QFont::Medium));
  text_->setFont(text_font(13));
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(10, 5, 10, 5);
  row->setSpacing(12);
  row->addWidget(heading_);
  row->addWidget(text_, 1);
  hide();
  connect(&model, &OpenModel::changed, this, &PredictionStrip::refresh);
  connect(&results, &Results::times_changed, this, &PredictionStrip::refresh);
  connect(&results, &Results::outdated, this, &PredictionStrip::refresh);
}

void PredictionStrip::refresh() {
  const RunReport* run = results_.last_run();
  setVisible(run != nullptr && !run->predictions.empty());
  if (isHidden()) return;
  const Prediction& prediction = run->predictions.front();
  heading_->setText(
      to_qt(prediction_heading(prediction) + (results_.is_run_outdated() ? " (outdated)" : "")));
  text_->show_text(prediction_text(prediction), cat("From the output ", prediction.output,
                                                    " of the last run, for the batch's first item."));
}

}  // namespace spanlight::ui
