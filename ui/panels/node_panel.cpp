#include "ui/panels/node_panel.h"

#include <QEvent>
#include <QScrollBar>
#include <QShowEvent>
#include <QTextCursor>

#include "ui/logic/details.h"
#include "ui/state/appearance.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kLabelWidth = 78;

QTextCharFormat look(const QFont& font, const QColor& colour) {
  QTextCharFormat format;
  format.setFont(font);
  format.setForeground(colour);
  return format;
}

QTextBlockFormat spaced(double above, double below) {
  QTextBlockFormat format;
  format.setTopMargin(above);
  format.setBottomMargin(below);
  return format;
}

/// Writes plain text, so nothing in a model can be markup. A label hangs before its paragraph, since a table
/// takes several times as long to lay out.
class Writer {
 public:
  Writer(QTextDocument& text, std::vector<Selection>& links) : cursor_(&text), links_(links) {}

  void write(const Details& details) {
    cursor_.beginEditBlock();
    insert(details.title, look(text_font(17, QFont::Medium), colours_.text));
    if (!details.subtitle.empty()) write({.text = details.subtitle, .tone = Tone::Quiet});
    for (const Section& section : details.sections) {
      if (section.facts.empty()) continue;
      cursor_.insertBlock(spaced(16, 4));
      cursor_.insertText(to_qt(section.heading).toUpper(),
                         look(text_font(11, QFont::Medium), colours_.muted));
      for (const Fact& fact : section.facts) write(fact);
    }
    cursor_.endEditBlock();
  }

 private:
  void write(const Fact& fact) {
    QTextBlockFormat block = fact.tone == Tone::Code ? spaced(3, 6) : spaced(2, 0);
    if (fact.tone == Tone::Code) block.setBackground(colours_.tint(colours_.wire, 0.12));
    if (!fact.label.empty()) {
      block.setLeftMargin(kLabelWidth);
      block.setTextIndent(-kLabelWidth);
      block.setTabPositions({{kLabelWidth, QTextOption::LeftTab}});
    }
    cursor_.insertBlock(block, quiet_);
    if (!fact.label.empty()) insert(fact.label + '\t', label_);
    QTextCharFormat format = fact.tone == Tone::Plain ? plain_ : (fact.tone == Tone::Code ? code_ : quiet_);
    if (!fact.tooltip.empty()) format.setToolTip(plain_tooltip(to_qt(fact.tooltip)));
    if (fact.link) {
      format.setAnchor(true);
      format.setAnchorHref('#' + QString::number(links_.size()));
      format.setForeground(colours_.accent);
      links_.push_back(*fact.link);
    }
    insert(fact.text, format);
  }

  void insert(const std::string& text, const QTextCharFormat& format) {
    cursor_.insertText(to_qt(text).replace('\n', QChar::LineSeparator), format);
  }

  QTextCursor cursor_;
  std::vector<Selection>& links_;
  const Theme& colours_ = theme();
  QTextCharFormat plain_ = look(text_font(13), colours_.text);
  QTextCharFormat label_ = look(text_font(13), colours_.muted);
  QTextCharFormat quiet_ = look(text_font(12), colours_.muted);
  QTextCharFormat code_ = look(code_font(11), colours_.text);
};

}  // namespace

NodePanel::NodePanel(const OpenModel& model, const Results& results, SharedSelection& selection,
                     const Appearance& appearance)
    : model_(model), results_(results), selection_(selection), appearance_(appearance) {
  setOpenLinks(false);
  setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  // A bar that came and went would have the text laid out twice. Disabled, it keeps its room but is unseen.
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
  verticalScrollBar()->setEnabled(false);
  connect(verticalScrollBar(), &QScrollBar::rangeChanged, this,
          [this](int least, int most) { verticalScrollBar()->setEnabled(most > least); });
  document()->setDocumentMargin(12);
  document()->setUndoRedoEnabled(false);
  connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
    if (const size_t position = link.fragment().toUInt(); position < links_.size())
      selection_.select(links_[position]);
  });
  connect(&model, &OpenModel::changed, this, &NodePanel::refresh);
  connect(&model, &OpenModel::stage_changed, this, &NodePanel::refresh);
  connect(&results, &Results::times_changed, this, &NodePanel::refresh);
  connect(&results, &Results::verification_changed, this, &NodePanel::refresh);
  connect(&results, &Results::torch_times_changed, this, &NodePanel::refresh);
  connect(&results, &Results::outdated, this, &NodePanel::refresh);
  connect(&selection, &SharedSelection::changed, this, &NodePanel::refresh);
  connect(&appearance, &Appearance::naming_changed, this, &NodePanel::refresh);
}

void NodePanel::changeEvent(QEvent* event) {
  QTextBrowser::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) refresh();
}

void NodePanel::showEvent(QShowEvent* event) {
  QTextBrowser::showEvent(event);
  if (!event->spontaneous()) refresh();
}

void NodePanel::refresh() {
  links_.clear();
  // Clearing also forgets the formats, of which each link has its own.
  clear();
  if (!model_.info() || !isVisible()) return;
  const DetailSources sources{.model = *model_.info(),
                              .statistics = model_.statistics(),
                              .stage = model_.stage().get(),
                              .source = model_.source().get(),
                              .timings = results_.timings(),
                              .timings_outdated = results_.are_timings_outdated(),
                              .verification = results_.verification(),
                              .verification_outdated = results_.is_verification_outdated(),
                              .naming = appearance_.naming(),
                              .file_name = model_.file_name().toStdString(),
                              .torch = results_.torch_times()};
  Writer(*document(), links_).write(describe(sources, selection_.current()));
  moveCursor(QTextCursor::Start);
}

}  // namespace spanlight::ui
