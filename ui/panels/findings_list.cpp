#include "ui/panels/findings_list.h"

#include <QPushButton>
#include <QToolButton>
#include <QVBoxLayout>
#include <utility>

#include "core/analysis/run_wording.h"
#include "core/support/text.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

FindingsList::FindingsList(SharedSelection& selection) : selection_(selection) {
  setObjectName("findings");
  setFrameShape(QFrame::NoFrame);
  setWidgetResizable(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  connect(&selection, &SharedSelection::changed, this, &FindingsList::follow_selection);
}

void FindingsList::set_findings(std::vector<Finding> findings, const RunReport& profile) {
  findings_ = std::move(findings);
  titles_.clear();
  try_buttons_.clear();
  auto* sheet = new QWidget;
  sheet->setProperty("sheet", true);
  sheet->setAttribute(Qt::WA_StyledBackground);
  auto* rows = new QVBoxLayout(sheet);
  rows->setContentsMargins({});
  rows->setSpacing(0);
  for (size_t index = 0; index < findings_.size(); ++index) rows->addWidget(make_row(index, profile));
  rows->addStretch();
  // One of its buttons may be what has led here.
  if (QWidget* old = takeWidget()) old->deleteLater();
  setWidget(sheet);
  follow_selection();
}

QWidget* FindingsList::make_row(size_t index, const RunReport& profile) {
  const Finding& finding = findings_[index];
  auto* title = named(new QToolButton, "finding_title");
  title->setText(to_qt(cat(index + 1, ". ", finding.title)).replace('&', "&&"));
  title->setToolTip("Select its ops");
  title->setFont(text_font(13, QFont::Medium));
  title->setStyleSheet("padding: 1px 3px");
  title->setCheckable(true);
  connect(title, &QToolButton::clicked, this, [this, index] {
    selection_.select({.spans = findings_[index].spans}, this);
    follow_selection();
  });
  titles_.push_back(title);

  LineLabel* extent = quiet_line("finding_extent");
  extent->setFont(text_font(12));
  extent->show_text(extent_text(finding, profile));
  QLabel* cause = named(plain_label(to_qt(finding.cause)), "finding_cause");
  cause->setFont(text_font(12));
  cause->setWordWrap(true);
  cause->setIndent(7);

  auto* heading = new QHBoxLayout;
  heading->setSpacing(6);
  heading->addWidget(title);
  heading->addWidget(extent, 1);
  for (const RuleEdit& edit : finding.edits) heading->addWidget(make_try_button(edit, profile));
  auto* row = new QFrame;
  row->setProperty("heading", true);
  auto* lines = new QVBoxLayout(row);
  lines->setContentsMargins(6, 5, 8, 7);
  lines->setSpacing(1);
  lines->addLayout(heading);
  lines->addWidget(cause);
  return row;
}

QAbstractButton* FindingsList::make_try_button(const RuleEdit& edit, const RunReport& profile) {
  auto* button = named(new QPushButton, "try_remedy");
  button->setText(to_qt(cat("Try ", edit.label, ": run in ", predicted_run_text(edit, profile))));
  button->setToolTip(plain_tooltip(to_qt(cat(edit.flags, ' ', gain_text(edit, profile),
                                             ", by estimate.\nThis sets the rule, and runs the model with "
                                             "and without it in turn. Undo takes it back."))));
  button->setFont(text_font(12));
  button->setProperty("slim", true);
  // A click disables it, which would send the keyboard to the search box, and Undo with it.
  button->setFocusPolicy(Qt::TabFocus);
  connect(button, &QPushButton::clicked, this, [this, edit] { emit remedy_chosen(edit); });
  return try_buttons_.emplace_back(button);
}

void FindingsList::set_can_try(bool can_try) {
  for (QAbstractButton* button : try_buttons_) button->setEnabled(can_try);
}

void FindingsList::follow_selection() {
  for (size_t index = 0; index < titles_.size(); ++index)
    titles_[index]->setChecked(selection_.current().spans == findings_[index].spans);
}

}  // namespace spanlight::ui
