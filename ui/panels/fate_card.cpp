#include "ui/panels/fate_card.h"

#include <QPushButton>
#include <QVBoxLayout>
#include <algorithm>

#include "core/support/text.h"
#include "ui/state/appearance.h"
#include "ui/state/open_model.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

FateCard::FateCard(const OpenModel& model, const SharedSelection& selection, const Appearance& appearance,
                   PassLog& log)
    : model_(model),
      selection_(selection),
      appearance_(appearance),
      log_(log),
      words_(named(plain_label(), "fate")) {
  setProperty("notice", true);
  words_->setWordWrap(true);
  words_->setSizePolicy({QSizePolicy::Ignored, QSizePolicy::Preferred});
  words_->setContentsMargins(7, 0, 0, 0);
  auto* button = new QPushButton("Show the Pass");
  button->setFlat(true);
  connect(button, &QPushButton::clicked, this, &FateCard::passes_requested);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(5, 9, 10, 4);
  layout->setSpacing(2);
  layout->addWidget(words_);
  layout->addWidget(button, 0, Qt::AlignLeft);
  hide();
  connect(&model, &OpenModel::changed, this, &FateCard::follow_selection);
  connect(&selection, &SharedSelection::changed, this, &FateCard::follow_selection);
  connect(&model, &OpenModel::stage_changed, this, &FateCard::follow_selection);
  connect(&appearance, &Appearance::naming_changed, this, &FateCard::show_fate);
  connect(&log, &PassLog::finished, this, &FateCard::show_fate);
}

bool FateCard::is_gone() const {
  if (selection_.current().empty() || model_.ir_stages().empty()) return false;
  const StageIndex& stage = *model_.stage();
  if (selection_.current().focused_in(stage) != nullptr) return false;
  const Coverage& coverage = selection_.coverage();
  for (const SpanId span : coverage.spans()) {
    for (const uint32_t position : stage.from_span(span)) {
      const StageIndex::Entry& entry = stage.entries()[position];
      if (entry.is_op && coverage.covers(entry.home)) return false;
    }
  }
  return true;
}

void FateCard::follow_selection() {
  if (log_.answer() == nullptr && is_gone()) log_.fetch();
  show_fate();
}

void FateCard::show_fate() {
  std::vector<StoryLine> story = log_.answer() != nullptr && is_gone()
                                     ? log_.story(selection_.coverage(), appearance_.naming())
                                     : std::vector<StoryLine>{};
  std::erase_if(story, [this](const StoryLine& line) { return !selection_.coverage().covers(line.span); });
  setVisible(!story.empty());
  if (!story.empty()) words_->setText(to_qt(cat("It has no op of its own here: ", story.front().text, '.')));
}

}  // namespace spanlight::ui
