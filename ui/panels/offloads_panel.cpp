#include "ui/panels/offloads_panel.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QListWidget>
#include <QToolButton>

#include "core/support/error.h"
#include "ui/logic/offload_listings.h"
#include "ui/state/appearance.h"
#include "ui/state/device_catalog.h"
#include "ui/state/feedback.h"
#include "ui/state/footprint.h"
#include "ui/state/open_model.h"
#include "ui/state/rule_editor.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

RuleList::RuleList(const OpenModel& model, RuleEditor& rules, DeviceCatalog& catalog, Feedback& feedback)
    : rules_(rules),
      catalog_(catalog),
      feedback_(feedback),
      device_(new QComboBox),
      list_(new QListWidget),
      typed_(new QLineEdit) {
  setProperty("sheet", true);
  setAttribute(Qt::WA_StyledBackground);
  device_->setToolTip("The device of the layers that no rule covers");
  device_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  list_->setObjectName("rules");
  list_->setTextElideMode(Qt::ElideLeft);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_->setToolTip("A rule covers a layer and all within it, and the last one that does wins.");
  typed_->setObjectName("typed_rule");
  typed_->setPlaceholderText("Add a rule, such as int8 or *.attention=dnnl");

  auto* top = new QHBoxLayout;
  top->setSpacing(0);
  top->addWidget(plain_label("Default", "quiet"));
  top->addSpacing(6);
  top->addWidget(device_);
  top->addStretch();
  add_button(
      *top, "move_rule_up", "up", "Move the rule up", [this] { move_picked(-1); },
      [this] { return can_move(-1); });
  add_button(
      *top, "move_rule_down", "lower", "Move the rule down", [this] { move_picked(1); },
      [this] { return can_move(1); });
  add_button(
      *top, "remove_rule", "close", "Remove the rule", [this] { remove_picked(); },
      [this] { return picked().has_value(); });
  add_button(
      *top, "undo_rule", "undo", "Undo", [this] { rules_.undo(); }, [this] { return rules_.can_undo(); });
  add_button(
      *top, "redo_rule", "redo", "Redo", [this] { rules_.redo(); }, [this] { return rules_.can_redo(); });
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(10, 6, 8, 8);
  layout->setSpacing(4);
  layout->addLayout(top);
  layout->addWidget(list_, 1);
  layout->addWidget(typed_);

  connect(device_, &QComboBox::activated, this, [this] {
    ModelOptions edited = rules_.current();
    edited.device = parse_device(device_->currentData().toString().toStdString());
    rules_.set(edited);
  });
  connect(typed_, &QLineEdit::returnPressed, this, &RuleList::add_typed);
  connect(list_, &QListWidget::currentRowChanged, this, &RuleList::refresh_buttons);
  connect(&model, &OpenModel::changed, this, [this] {
    if (isVisible()) catalog_.fetch();
  });
  connect(&rules, &RuleEditor::changed, this, &RuleList::refresh);
  connect(&catalog, &DeviceCatalog::finished, this, &RuleList::refresh);
}

void RuleList::add_button(QLayout& layout, const char* name, const char* picture, const char* tooltip,
                          std::function<void()> act, std::function<bool()> is_possible) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setIcon(icon(picture));
  button->setToolTip(tooltip);
  connect(button, &QToolButton::clicked, this, std::move(act));
  layout.addWidget(button);
  buttons_.emplace_back(button, std::move(is_possible));
}

void RuleList::showEvent(QShowEvent* /*event*/) { catalog_.fetch(); }

void RuleList::refresh() {
  device_->clear();
  for (const DeviceStatus& device : catalog_.devices()) {
    device_->addItem(to_qt(device.name + (device.available ? "" : " (absent)")), to_qt(device.name));
    device_->setItemData(device_->count() - 1, plain_tooltip(to_qt(device.description)), Qt::ToolTipRole);
  }
  const QString chosen = to_qt(spelling(rules_.current().device));
  if (device_->findData(chosen) < 0) device_->addItem(chosen, chosen);
  device_->setCurrentIndex(device_->findData(chosen));

  const int row = list_->currentRow();
  positions_.clear();
  list_->clear();
  for (const RuleKind& kind : rule_kinds()) {
    int index = 0;
    for (const ScopeRule& rule : kind.read(rules_.current())) {
      positions_.push_back({&kind, index++});
      list_->addItem(to_qt(cat(rule.glob.empty() ? "the model" : rule.glob, "  →  ", rule.value)));
    }
  }
  list_->setCurrentRow(std::min(row, list_->count() - 1));
  refresh_buttons();
}

void RuleList::refresh_buttons() {
  for (const auto& [button, is_possible] : buttons_) button->setEnabled(is_possible());
}

std::optional<RuleList::Position> RuleList::picked() const {
  const int row = list_->currentRow();
  return row >= 0 && row < std::ssize(positions_) ? std::optional(positions_[row]) : std::nullopt;
}

/// Order matters only among rules of one kind.
bool RuleList::can_move(int step) const {
  const std::optional<Position> rule = picked();
  return rule && rule->index + step >= 0 &&
         rule->index + step < std::ssize(rule->kind->read(rules_.current()));
}

void RuleList::move_picked(int step) {
  const auto [kind, index] = *picked();
  ModelOptions edited = rules_.current();
  std::vector<ScopeRule> list = kind->read(edited);
  std::swap(list[index], list[index + step]);
  write_rules(edited, *kind, list);
  list_->setCurrentRow(list_->currentRow() + step);
  rules_.set(edited);
}

void RuleList::remove_picked() {
  const auto [kind, index] = *picked();
  ModelOptions edited = rules_.current();
  std::vector<ScopeRule> list = kind->read(edited);
  list.erase(list.begin() + index);
  write_rules(edited, *kind, list);
  rules_.set(edited);
}

void RuleList::add_typed() {
  ModelOptions edited = rules_.current();
  try {
    add_typed_rule(edited, typed_->text().toStdString(), catalog_.backends());
  } catch (const Error& error) {
    return feedback_.report_failure("Could not add the rule", error.what());
  }
  typed_->clear();
  rules_.set(edited);
}

OffloadsPanel::OffloadsPanel(OpenModel& model, const Footprint& footprint, RuleEditor& rules,
                             SharedSelection& selection, const Appearance& appearance, DeviceCatalog& catalog,
                             Feedback& feedback)
    : model_(model),
      footprint_(footprint),
      appearance_(appearance),
      catalog_(catalog),
      devices_(new LinkedTable(selection, "device_loads", LinkedTable::Look::Compact)),
      totals_(new LinkedTable(selection, "offload_totals", LinkedTable::Look::Compact)),
      ops_(new LinkedTable(selection, "offloads", LinkedTable::Look::Roomy)),
      summary_(new QSplitter(Qt::Vertical)),
      tables_(new QSplitter(Qt::Horizontal)),
      report_(model) {
  addWidget(new RuleList(model, rules, catalog, feedback));
  summary_->addWidget(devices_);
  summary_->addWidget(totals_);
  tables_->addWidget(summary_);
  tables_->addWidget(ops_);
  addWidget(tables_);
  for (QSplitter* splitter : {static_cast<QSplitter*>(this), summary_, tables_})
    splitter->setChildrenCollapsible(false);
  setFocusProxy(findChild<QLineEdit*>());
  setSizes({1700, 8300});
  tables_->setSizes({4200, 5800});
  connect(&model, &OpenModel::changed, this, &OffloadsPanel::refresh);
  connect(&report_, &QueryBase::finished, this, &OffloadsPanel::show_report);
  connect(&footprint, &Footprint::changed, this, &OffloadsPanel::show_devices);
  connect(&catalog, &DeviceCatalog::finished, this, &OffloadsPanel::show_devices);
  connect(&appearance, &Appearance::naming_changed, this, &OffloadsPanel::refresh);
}

void OffloadsPanel::showEvent(QShowEvent* /*event*/) { refresh(); }

void OffloadsPanel::resizeEvent(QResizeEvent* event) {
  QSplitter::resizeEvent(event);
  arrange_tables();
}

/// Where the tables' columns do not fit side by side, the summary goes above the ops.
void OffloadsPanel::arrange_tables() {
  constexpr int kLeastWidthSideBySide = 1850;
  const bool is_wide = width() >= kLeastWidthSideBySide;
  const Qt::Orientation orientation = is_wide ? Qt::Horizontal : Qt::Vertical;
  if (tables_->orientation() == orientation) return;
  tables_->setOrientation(orientation);
  summary_->setOrientation(is_wide ? Qt::Vertical : Qt::Horizontal);
  tables_->setSizes(is_wide ? QList{4200, 5800} : QList{4400, 5600});
  summary_->setSizes(is_wide ? QList{5000, 5000} : QList{7000, 3000});
}

void OffloadsPanel::refresh() {
  if (!isVisible()) return;
  if (!model_.ir_stages().empty())
    report_.ask_once({model_.options()}, {"Listing the offloads", "list the offloads"});
  show_report();
  show_devices();
}

void OffloadsPanel::show_devices() {
  if (isVisible())
    devices_->set_listing(device_listing(footprint_.loads(), catalog_.devices(), appearance_.hues()));
}

void OffloadsPanel::show_report() {
  const OffloadReport none;
  const OffloadReport& report = report_.answer() != nullptr ? *report_.answer() : none;
  totals_->set_listing(offload_totals(report, appearance_.hues()));
  ops_->set_listing(
      offload_listing(report, model_.info()->origins, appearance_.naming(), appearance_.hues()));
}

}  // namespace spanlight::ui
