#include "ui/panels/fate_card.h"

#include <QPushButton>
#include <QVBoxLayout>
#include <algorithm>

#include "core/support/text.h"
#include "ui/widgets/sheet.h"
#include "ui/widgets/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {

FateCard::FateCard(Document& document, PassLog& log, std::function<void()> show_passes)
    : document_(document), log_(log), words_(named(plain_label(), "fate")) {
  setProperty("notice", true);
  words_->setWordWrap(true);
  words_->setSizePolicy({QSizePolicy::Ignored, QSizePolicy::Preferred});
  words_->setContentsMargins(7, 0, 0, 0);
  auto* button = new QPushButton("Show the Pass");
  button->setFlat(true);
  connect(button, &QPushButton::clicked, this, std::move(show_passes));
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(5, 9, 10, 4);
  layout->setSpacing(2);
  layout->addWidget(words_);
  layout->addWidget(button, 0, Qt::AlignLeft);
  hide();
  connect(&document, &Document::model_changed, this, &FateCard::follow_selection);
  connect(&document, &Document::selection_changed, this, &FateCard::follow_selection);
  connect(&document, &Document::stage_changed, this, &FateCard::follow_selection);
  connect(&document, &Document::naming_changed, this, &FateCard::tell);
  connect(&log, &PassLog::changed, this, &FateCard::tell);
}

bool FateCard::is_gone() const {
  if (document_.selection().empty() || document_.ir_stages().empty()) return false;
  const Stage& stage = *document_.stage();
  if (document_.selection().focused_in(stage) != nullptr) return false;
  const Coverage& coverage = document_.coverage();
  for (const SpanId span : coverage.spans()) {
    for (const uint32_t position : stage.from_span(span)) {
      const Stage::Entry& entry = stage.entries()[position];
      if (entry.is_op && coverage.covers(entry.home)) return false;
    }
  }
  return true;
}

void FateCard::follow_selection() {
  if (log_.report() == nullptr && is_gone()) log_.fetch();
  tell();
}

void FateCard::tell() {
  std::vector<StoryLine> story =
      log_.report() != nullptr && is_gone() ? log_.story() : std::vector<StoryLine>{};
  std::erase_if(story, [this](const StoryLine& line) { return !document_.coverage().covers(line.span); });
  setVisible(!story.empty());
  if (!story.empty()) words_->setText(to_qt(cat("It has no op of its own here: ", story.front().text, '.')));
}

}  // namespace spanlight::ui
