#include "ui/panels/distribution_view.h"

#include <QToolButton>
#include <QVBoxLayout>

#include "core/protocol/accuracy_text.h"
#include "core/support/text.h"
#include "ui/charts/plot.h"
#include "ui/logic/charts/noise_figures.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

DistributionView::DistributionView()
    : result_button_(named(new QToolButton, "distribution_result")),
      operand_button_(named(new QToolButton, "distribution_operand")),
      heading_(new LineLabel("distribution_heading")),
      histogram_(named(new Plot, "distribution_histogram")),
      channels_(named(new Plot, "distribution_channels")) {
  result_button_->setText("Result");
  operand_button_->setText("Operand");
  for (QToolButton* button : {result_button_, operand_button_}) {
    button->setCheckable(true);
    button->setAutoExclusive(true);
    button->setProperty("choice", true);
    button->setFont(text_font(12));
    connect(button, &QToolButton::clicked, this, &DistributionView::show_chosen);
  }
  heading_->setFont(text_font(12));
  auto* charts = new QHBoxLayout;
  charts->setSpacing(0);
  charts->addWidget(histogram_, 1);
  charts->addWidget(channels_, 1);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top_row({result_button_, operand_button_, heading_}));
  layout->addLayout(charts, 1);
  clear();
}

void DistributionView::show_tensors(NamedDistribution result, std::optional<NamedDistribution> operand,
                                    bool names_sample) {
  const bool prefers_operand =
      operand && outlier_factor(operand->distribution) > 0 && outlier_factor(result.distribution) == 0;
  (prefers_operand ? operand_button_ : result_button_)->setChecked(true);
  result_ = std::move(result);
  operand_ = std::move(operand);
  names_sample_ = names_sample;
  show_chosen();
}

void DistributionView::clear() {
  result_.reset();
  operand_.reset();
  show_chosen();
}

void DistributionView::set_outdated(bool outdated) {
  histogram_->set_outdated(outdated);
  channels_->set_outdated(outdated);
}

void DistributionView::show_chosen() {
  result_button_->setEnabled(result_.has_value());
  operand_button_->setEnabled(operand_.has_value());
  operand_button_->setToolTip(operand_ ? to_qt("What it reads: " + operand_->name) : "");
  const std::optional<NamedDistribution>& chosen = operand_button_->isChecked() ? operand_ : result_;
  histogram_->set_figure(chosen ? distribution_figure(chosen->distribution) : Figure{});
  channels_->set_figure(chosen ? channel_figure(chosen->distribution) : Figure{});
  if (!chosen) return heading_->show_text("Select a layer with a kernel of its own to see its values.");
  const std::string sample = names_sample_ ? cat("Sample ", chosen->distribution.sample) : "It";
  heading_->show_text(cat(sample, " has ", outliers_text(chosen->distribution), '.'), chosen->name);
}

}  // namespace spanlight::ui
