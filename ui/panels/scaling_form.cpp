#include "ui/panels/scaling_form.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

#include "core/protocol/scaling_text.h"
#include "core/support/text.h"
#include "ui/logic/charts/scaling_figures.h"
#include "ui/state/results.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

QLineEdit* scaling_field(const char* name, const char* placeholder, const char* tooltip) {
  auto* field = named(new QLineEdit, name);
  field->setPlaceholderText(placeholder);
  field->setToolTip(tooltip);
  return field;
}

std::string trimmed_text(const QLineEdit& field) { return field.text().trimmed().toStdString(); }

}  // namespace

ScalingForm::ScalingForm(const OpenModel& model, const Results& results, const Jobs& jobs)
    : model_(model),
      results_(results),
      jobs_(jobs),
      axis_(named(new QComboBox, "scaling_axis")),
      sizes_(scaling_field("scaling_sizes", "such as 128,512,2048", "The sizes that the axis takes")),
      flops_(scaling_field("scaling_flops", "measured, or 989 TFLOP/s",
                           "For an estimate: what each device computes, in any precision")),
      bandwidth_(scaling_field("scaling_bandwidth", "measured, or 3.35 TB/s",
                               "For an estimate: what each device reads from its memory")),
      devices_(scaling_field("scaling_devices", "none, 4x80GB or auto",
                             "For an estimate: the devices to split the model across, such as 4x80GB or\n"
                             "cuda:0=24GB,cpu=64GB. auto is this machine's.")),
      measure_(named(new QPushButton("Measure"), "scaling_measure")),
      estimate_(named(new QPushButton("Estimate"), "scaling_estimate")) {
  axis_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  measure_->setToolTip("Profile the model at each size");
  estimate_->setToolTip("Give FLOPs, bytes, memory and floors without a run, for a model of any size");
  auto* buttons = new QHBoxLayout;
  buttons->setSpacing(6);
  buttons->addWidget(measure_);
  buttons->addWidget(estimate_);
  auto* sheet = new QWidget;
  sheet->setProperty("sheet", true);
  auto* form = new QFormLayout(sheet);
  form->setContentsMargins(10, 8, 10, 8);
  form->setVerticalSpacing(4);
  form->addRow(plain_label("Axis", "quiet"), axis_);
  form->addRow(plain_label("Sizes", "quiet"), sizes_);
  form->addRow(buttons);
  form->addRow(plain_label("For an estimate", "quiet"));
  form->addRow(plain_label("Compute", "quiet"), flops_);
  form->addRow(plain_label("Bandwidth", "quiet"), bandwidth_);
  form->addRow(plain_label("Split", "quiet"), devices_);
  setWidget(sheet);
  setWidgetResizable(true);
  setFrameShape(NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setFocusProxy(axis_);

  connect(measure_, &QPushButton::clicked, this, [this] { emit submitted(false); });
  connect(estimate_, &QPushButton::clicked, this, [this] { emit submitted(true); });
  connect(sizes_, &QLineEdit::returnPressed, measure_, &QPushButton::click);
  for (const QLineEdit* field : {flops_, bandwidth_, devices_})
    connect(field, &QLineEdit::returnPressed, estimate_, &QPushButton::click);
  connect(axis_, &QComboBox::currentIndexChanged, this, &ScalingForm::suggest_sizes);
  connect(&model, &OpenModel::changed, this, &ScalingForm::list_axes);
  connect(&results, &Results::can_run_changed, this, &ScalingForm::enable_buttons);
  enable_buttons();
}

ScalingRequest ScalingForm::request(bool estimates) const {
  ScalingRequest request{.model = model_.options(),
                         .axis = axis_->currentData().toString().toStdString(),
                         .seconds = static_cast<double>(results_.seconds()),
                         .threads = model_.threads(),
                         .estimates = estimates};
  if (!request.axis.empty()) request.sizes = parse_sizes(trimmed_text(*sizes_));
  if (!estimates) return request;
  if (const std::string text = trimmed_text(*flops_); !text.empty())
    request.flops_per_second = parse_flops_per_second(text);
  if (const std::string text = trimmed_text(*bandwidth_); !text.empty())
    request.bytes_per_second = parse_bytes_per_second(text);
  request.split = trimmed_text(*devices_);
  if (request.split == "none") request.split.clear();
  if (!request.split.empty()) parse_device_rooms(request.split, jobs_.backends());
  return request;
}

void ScalingForm::list_axes(bool same_file) {
  const QVariant chosen = axis_->currentData();
  const QSignalBlocker blocker(axis_);
  axis_->clear();
  for (const DynamicAxis& axis : model_.axes())
    axis_->addItem(to_qt(axis_title(axis.name, axis.meaning)), to_qt(axis.name));
  axis_->addItem("None: the inputs as they are", QString());
  const int kept = same_file ? axis_->findData(chosen) : -1;
  axis_->setCurrentIndex(std::max(kept, 0));
  if (kept < 0) suggest_sizes();
}

void ScalingForm::suggest_sizes() {
  const auto index = static_cast<size_t>(axis_->currentIndex());
  const bool has_axis = index < model_.axes().size();
  QStringList sizes;
  if (has_axis) {
    for (const int64_t size : suggested_sizes(model_.axes()[index], *model_.info()))
      sizes << QString::number(size);
  }
  sizes_->setText(sizes.join(','));
  sizes_->setCursorPosition(0);
  sizes_->setEnabled(has_axis);
}

void ScalingForm::enable_buttons() {
  for (QPushButton* button : {measure_, estimate_}) button->setEnabled(results_.can_run());
}

}  // namespace spanlight::ui
