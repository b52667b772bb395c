#include "ui/panels/diff_view.h"

#include <algorithm>

#include "ui/logic/wording.h"
#include "ui/panels/code_view.h"
#include "ui/state/appearance.h"
#include "ui/state/open_model.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

using enum DiffLine::Kind;

constexpr size_t kPage = 1000;

}  // namespace

DiffView::DiffView(const OpenModel& model, SharedSelection& selection, const Appearance& appearance,
                   const QObject* picker)
    : model_(model),
      selection_(selection),
      appearance_(appearance),
      picker_(picker),
      code_(named(new CodeView, "diff")),
      message_(named(message_label(), "diff_message")) {
  thread_.setMaxThreadCount(1);
  addWidget(message_);
  addWidget(code_);
  code_->set_looks([this](int row) { return look_of(row); }, 1);
  connect(code_, &CodeView::picked, this, &DiffView::pick);
  connect(&selection, &SharedSelection::changed, code_->viewport(), qOverload<>(&QWidget::update));
}

void DiffView::show_message(const QString& message) {
  ++last_job_;
  thread_.clear();
  is_comparing_ = false;
  code_->clear();
  lines_.clear();
  first_ = end_ = 0;
  before_.reset();
  after_.reset();
  message_->setText(message);
  setCurrentWidget(message_);
}

void DiffView::compare(const std::shared_ptr<const StageIndex>& before,
                       const std::shared_ptr<const StageIndex>& after) {
  if (before == before_ && after == after_) return;
  show_message("Comparing the stages…");
  before_ = before;
  after_ = after;
  is_comparing_ = true;
  thread_.start([this, before, after, job = last_job_, info = model_.info(), naming = appearance_.naming()] {
    auto lines = std::make_shared<std::vector<DiffLine>>(
        diff_stages(before->graph(), after->graph(), info->origins, naming));
    QMetaObject::invokeMethod(
        this,
        [this, job, lines] {
          if (job == last_job_) adopt(std::move(*lines));
        },
        Qt::QueuedConnection);
  });
}

void DiffView::adopt(std::vector<DiffLine> lines) {
  is_comparing_ = false;
  lines_ = std::move(lines);
  if (lines_.empty()) return message_->setText("This pass changed nothing in this model.");
  setCurrentWidget(code_);
  go_to_selection();
  if (end_ == 0) show_page(0);
}

void DiffView::go_to_selection() {
  // An op that is at home in the selection comes first, then any change, then a line that stayed.
  const auto claim = [this](const DiffLine& line) {
    if (line.node == nullptr || !selection_.coverage().covers(*line.node)) return 0;
    if (line.kind == Kept) return 1;
    return is_op(*line.node) && selection_.coverage().covers(line.node->home()) ? 3 : 2;
  };
  const auto best = std::ranges::max_element(lines_, {}, claim);
  if (best != lines_.end() && claim(*best) > 0) go_to(best - lines_.begin());
}

void DiffView::go_to(size_t index) {
  if (index < first_ || index >= end_)
    show_page(lines_.size() <= kPage ? 0 : index - std::min(index, kPage / 2));
  code_->go_to(static_cast<int>(index - first_) + (first_ > 0 ? 1 : 0));
}

void DiffView::show_page(size_t first) {
  first_ = first;
  end_ = std::min(first + kPage, lines_.size());
  QStringList texts;
  if (first_ > 0) texts << " ";
  for (size_t index = first_; index < end_; ++index)
    texts << (lines_[index].kind == Gap ? " " : to_qt(lines_[index].text));
  if (end_ < lines_.size()) texts << " ";
  code_->show_lines(std::move(texts), Language::Ir);
}

const DiffLine* DiffView::line_at(int row) const {
  const size_t index = first_ + row - (first_ > 0 ? 1 : 0);
  return index >= first_ && index < end_ ? &lines_[index] : nullptr;
}

LineLook DiffView::look_of(int row) const {
  const DiffLine* line = line_at(row);
  if (line == nullptr) {
    const auto count = static_cast<int64_t>(row == 0 ? first_ : lines_.size() - end_);
    return {.gutter = row == 0 ? "↑" : "↓", .note = to_qt(plural(count, "more line") + "; click to go on")};
  }
  if (line->kind == Gap) return {.gutter = "⋮", .note = to_qt(line->text)};
  const bool is_selected = line->node != nullptr && selection_.coverage().covers(*line->node);
  LineLook look{.bar = is_selected ? theme().accent : QColor()};
  if (line->kind == Kept) return look;
  look.gutter = line->kind == Added ? "+" : "−";
  look.background = theme().tint(theme().colour(line->kind == Added ? Hue::Green : Hue::Vermilion),
                                 is_selected ? 0.2 : 0.09);
  return look;
}

void DiffView::pick(int row) {
  const DiffLine* line = line_at(row);
  if (line == nullptr) return go_to(row == 0 ? first_ - 1 : end_);
  if (line->node != nullptr)
    selection_.select(Selection::of(line->kind == Removed ? *before_ : *after_, *line->node), picker_);
}

}  // namespace spanlight::ui
