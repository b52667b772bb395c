#include "ui/panels/python_panel.h"

#include <QComboBox>
#include <QDir>
#include <QHBoxLayout>
#include <QPushButton>
#include <algorithm>

#include "ui/dialogs/dialogs.h"
#include "ui/logic/wording.h"
#include "ui/panels/code_view.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

PythonPanel::PythonPanel(const OpenModel& model, const Results& results, SharedSelection& selection)
    : model_(model),
      results_(results),
      selection_(selection),
      files_(named(new QComboBox, "python_files")),
      remark_(quiet_line("python_remark")),
      locate_(new QPushButton("Locate…")),
      code_(named(new CodeView, "python")) {
  files_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  files_->setMaximumWidth(260);
  files_->setAccessibleName("Python file");
  locate_->setFlat(true);
  QHBoxLayout* heading = lay_out_sheet(*this, code_);
  heading->addWidget(files_);
  heading->addWidget(remark_, 1);
  heading->addWidget(locate_);
  setFocusProxy(code_);

  connect(code_, &CodeView::picked, this, &PythonPanel::pick);
  connect(files_, &QComboBox::activated, this,
          [this](int index) { show_file(std::next(spans_->begin(), index)->first); });
  connect(locate_, &QPushButton::clicked, this, &PythonPanel::locate);
  connect(&model, &OpenModel::changed, this, &PythonPanel::start_over);
  connect(&results, &Results::times_changed, code_->viewport(), qOverload<>(&QWidget::update));
  connect(&results, &Results::outdated, code_->viewport(), qOverload<>(&QWidget::update));
  connect(&selection, &SharedSelection::changed, this, [this](const QObject* picker) {
    if (picker != this) follow_selection();
  });
}

void PythonPanel::showEvent(QShowEvent* /*event*/) { follow_selection(); }

void PythonPanel::start_over() {
  spans_.reset();
  path_.clear();
  text_ = {};
  code_->clear();
  follow_selection();
}

std::optional<SpanId> PythonPanel::first_with_a_line() const {
  const auto has_line = [this](SpanId span) {
    const SourceLine& line = model_.info()->origins[span].line;
    return !line.file.empty() && line.line > 0;
  };
  // A node's spans begin with its home.
  for (const auto* spans : {&selection_.current().spans, &selection_.coverage().spans()}) {
    if (const auto found = std::ranges::find_if(*spans, has_line); found != spans->end()) return *found;
  }
  return std::nullopt;
}

void PythonPanel::follow_selection() {
  if (!isVisible()) return;
  const Origins& origins = model_.info()->origins;
  if (!spans_) {
    spans_ = spans_by_file(origins);
    files_->clear();
    for (const auto& [path, lines] : *spans_) {
      files_->addItem(to_qt(base_name(path)));
      files_->setItemData(files_->count() - 1, plain_tooltip(to_qt(path)), Qt::ToolTipRole);
    }
    files_->setVisible(!spans_->empty());
  }
  const std::optional<SpanId> first = first_with_a_line();
  selection_has_lines_ = first || selection_.current().empty();
  if (first) {
    const SourceLine& line = origins[*first].line;
    if (line.file != path_) show_file(line.file);
    go_to(line.line);
  } else if (path_.empty() && !spans_->empty()) {
    show_file(spans_->begin()->first);
  }
  show_remark();
  code_->viewport()->update();
}

void PythonPanel::show_file(const std::string& path) {
  path_ = path;
  const QDir beside_model = QFileInfo(to_qt(model_.options().path)).dir();
  const auto file = spans_->find(path);
  text_ = read_python({located_[path], to_qt(path), beside_model.filePath(to_qt(base_name(path)))},
                      model_.info()->origins, file->second);
  files_->setCurrentIndex(static_cast<int>(std::distance(spans_->begin(), file)));
  code_->set_looks([this](int line) { return look_of(line); },
                   static_cast<int>(QString::number(text_.numbers.back()).size()));
  code_->show_lines(text_.lines, Language::Python);
  go_to(file->second.begin()->first);
  show_remark();
}

void PythonPanel::go_to(int number) {
  code_->go_to(static_cast<int>(std::ranges::find(text_.numbers, number) - text_.numbers.begin()));
}

void PythonPanel::show_remark() {
  using enum PythonText::Kind;
  const char* remark = "Click a marked line to select its ops.";
  if (text_.kind == FileIsMissing)
    remark = "The file is not here; these are the lines that the model stores.";
  if (text_.kind == FileHasChanged)
    remark = "The file has changed; these are the lines that the model stores.";
  if (!selection_has_lines_) remark = "The model records no Python line for the selection.";
  if (spans_->empty()) remark = "This model records no Python lines.";
  remark_->show_text(remark);
  locate_->setVisible(!spans_->empty() && text_.kind != WholeFile);
}

void PythonPanel::locate() {
  ask_for_file(this, {"Locate " + to_qt(base_name(path_)), {}, "Python files (*.py)"},
               [this, path = path_](const QString& found) {
                 located_[path] = found;
                 path_.clear();
                 follow_selection();
               });
}

const std::vector<SpanId>* PythonPanel::spans_at(int line) const {
  if (path_.empty() || line >= std::ssize(text_.numbers)) return nullptr;
  const SpansByLine& lines = spans_->at(path_);
  const auto found = lines.find(text_.numbers[line]);
  return found == lines.end() ? nullptr : &found->second;
}

LineLook PythonPanel::look_of(int line) const {
  if (line >= std::ssize(text_.numbers)) return {};
  LineLook look{text_.numbers[line] > 0 ? QString::number(text_.numbers[line]) : "⋮"};
  const std::vector<SpanId>* spans = spans_at(line);
  if (spans == nullptr) return look;
  // A selected line counts what is selected of it, and any other line all that runs it.
  const bool is_selected = selection_.coverage().covers_any(*spans);
  std::vector<SpanId> counted;
  double milliseconds = 0;
  for (const SpanId span : *spans) {
    if (is_selected && !selection_.coverage().covers(span)) continue;
    counted.push_back(span);
    if (results_.timings() != nullptr) milliseconds += results_.timings()->by_span[span.value];
  }
  const int64_t ops = std::ssize(counted);
  std::string note =
      (ops < std::ssize(*spans) ? std::to_string(ops) + " of " : "") + plural(std::ssize(*spans), "op");
  if (milliseconds > 0)
    note += " · " + time_text(milliseconds, results_.timings()->is_estimate(counted)) +
            (results_.are_timings_outdated() ? " (outdated)" : "");
  look.note = to_qt(note);
  look.bar = is_selected ? theme().accent : theme().wire;
  if (is_selected) look.background = theme().selected();
  return look;
}

void PythonPanel::pick(int line) {
  const std::vector<SpanId>* spans = spans_at(line);
  if (spans == nullptr) return;
  const std::optional<SpanId> near = first_with_a_line();
  selection_.select({.spans = near ? nearest_spans(model_.info()->origins, *spans, *near) : *spans}, this);
  selection_has_lines_ = true;
  show_remark();
  code_->viewport()->update();
}

}  // namespace spanlight::ui
